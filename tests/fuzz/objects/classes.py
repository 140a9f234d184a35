"""The classes and functions that every program may use. One that it does not use is left out of its source."""

from fuzz.objects.kinds import PLAIN, parse

DEFINITIONS = """
class Fault(Exception):
    pass

class Overdrawn(`Fault;Fault;ValueError`):
    def __init__(self, amount):
        super().__init__(`amount;'overdrawn';f'short of {amount}'`)
        self.amount = amount

class Colour(enum.Enum):
    RED = 0
    GREEN = 1
    BLUE = 2

class Level(enum.IntEnum):
    LOW = -1
    HIGH = 4

class Node:
    `pass;pass;__slots__ = ('value', 'next', 'kids')`
    def __init__(self, value, next=None):
        self.value, self.next, self.kids = value, next, []
    def __repr__(self):
        return f'Node({self.value})'
    def pushed(self, value):
        self.next = Node(value, self.next)
        return self.next
    def length(self, most):
        return 1 + self.next.length(most - 1) if most and self.next is not None else 1
    def last(self, most):
        while self.next and most:
            self, most = self.next, most - 1
        return self
    def reverse(self, most):
        node, before = self, None
        while node is not None and most:
            node.next, before, node, most = before, node, node.next, most - 1
    def walk(self, most):
        yield self
        if most > 0 and self.next is not None:
            yield from self.next.walk(most - 1)

def ring(value, count):
    first = node = Node(value)
    for _ in range(count - 1):
        node = node.pushed(value)
    node.next = first
    return first

class Shape:
    sides = 0
    def __init__(self, scale):
        self.scale = scale
    def __repr__(self):
        return self.label()
    def label(self):
        return f'shape {self.scale}'
    def area(self):
        `return 0;return 0.5;raise Fault('no area')`
    def cost(self):
        return self.area() * self.scale + self.sides
    def grown(self, more):
        self.scale += more
        return self

class Square(Shape):
    sides = 4
    def area(self):
        return self.scale * `2;0.5;self.scale`
    @classmethod
    def unit(cls):
        return cls(1)

class Disc(`Shape;Shape;Square`):
    def __init__(self, radius):
        super().__init__(`2.0;1`)
        self.radius = radius
    def label(self):
        return 'round ' + super().label()
    def area(self):
        return `3 *;6 //;1 /` self.radius
    def grown(self, more):
        return Disc(self.radius + 1).cost() and super().grown(more) or self

@dataclasses.dataclass(order=True`;, slots=True`)
class Job:
    due: int
    name: str = 'job'
    tags: list = dataclasses.field(default_factory=list`;, compare=False`)

class Vec:
    `pass;__slots__ = ('x', 'y')`
    def __init__(self, x, y):
        self.x, self.y = x, y
    def __repr__(self):
        return f'({self.x}, {self.y})'
    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)
    def __rmul__(self, factor):
        return Vec(factor * self.x, factor * self.y)
    def __neg__(self):
        return -1 * self
    @property
    def size(self):
        return abs(self.x) + abs(self.y)

class Store:
    def __init__(self, first):
        self.items, self.table, self.field, self.count = [first], {'a': first}, np.ones(3), 0
    def __repr__(self):
        return f'Store{self.count}'
    def __len__(self):
        return len(self.items)
    def __getitem__(self, at):
        return self.items[at]
    def __setitem__(self, at, item):
        self.count += 1
        self.items[at] = item
    def put(self, item):
        self.items.append(item)
        if len(self.items) > `2;4;50`:
            raise Overdrawn(len(self.items))
        self.table[str(self.count)] = item
        return self.count
    def step(self):
        self.count += 1
        `self.field += self.count;self.field = self.field * 0.5;self.field[1:] += self.field[:-1]`

class Countdown:
    def __init__(self, left):
        self.left = left
    def __iter__(self):
        return self
    def __next__(self):
        if self.left <= 0:
            raise StopIteration
        self.left -= 1
        return self.left

def checked(x, log):
    try:
        if x % 4 == 3:
            raise `ValueError(f'{x} is odd');Fault(x);Overdrawn(x)`
        return 12 // x
    finally:
        log.append(x)

def depth(left, log):
    if left <= 0:
        return len(log)
    log.append(left)
    return depth(left - 1, log) + `1;depth(left - 2, log);log.pop()`

def merge_sort(a):
    if len(a) < 2:
        return a
    left, right, out = merge_sort(a[:len(a) // 2]), merge_sort(a[len(a) // 2:]), []
    while left and right:
        out.append((left if left[0] <= right[0] else right).pop(0))
    return out + left + right

def logged(items, log):
    count = 0
    for item in items:
        count += 1
        if len(log) < 40:
            log.append(count)
        yield item
    log.append(-count)

def flattened(rows):
    for row in rows:
        yield from row
"""


def define(filler, scope):
    """The definitions. It tells the filler the kinds of the attributes: a node holds a P, and a store holds Qs."""
    held, stored = parse(filler.choose.weighted(PLAIN)), filler.kind("T")
    filler.constants = {"P": held, "Q": stored}
    fields = {
        "Node": {"value": "P", "next": "opt[Node]", "kids": "list[Node]"},
        "Shape": {"scale": "num"},
        "Job": {"due": "int", "name": "str", "tags": "list[int]"},
        "Vec": {"x": "num", "y": "num"},
        "Store": {"items": "list[Q]", "table": "dict[str,Q]", "field": "array", "count": "int"},
    }
    filler.fields = {name: {field: filler.kind(kind) for field, kind in own.items()} for name, own in fields.items()}
    return filler.fill(DEFINITIONS, {}, scope)[0].replace("    pass\n    def", "    def")
