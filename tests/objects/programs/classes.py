"""Ordinary classes and enums."""

import copy
import dataclasses
import enum
import heapq
from abc import ABC, abstractmethod

import numpy as np

from likeness import example


class Vector:
    __slots__ = ("x", "y")

    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(factor * self.x, factor * self.y)

    def __repr__(self):
        return f"<{self.x}, {self.y}>"

    @property
    def size(self):
        return abs(self.x) + abs(self.y)


@example((0,), (5,))
def values_that_need_no_address(n):
    v = Vector(0, 1.5)
    for k in range(n):
        v = v + k * Vector(1, 0.5)
    print(v)
    return v, v.size


@example((4,))
def two_from_one_site(n):
    last = before = None
    for k in range(n):
        before, last = last, Vector(k, 0)
    before.x += 10
    return before, last, before is last


class Tree:
    def __init__(self, key, parent=None):
        self.key, self.parent, self.left, self.right = key, parent, None, None

    def insert(self, key):
        if key < self.key:
            self.left = self.left.insert(key) if self.left else Tree(key, self)
        else:
            self.right = self.right.insert(key) if self.right is not None else Tree(key, self)
        return self

    def __iter__(self):
        if self.left:
            yield from self.left
        yield self.key
        if self.right:
            yield from self.right


@example((1,), (40,))
def tree_with_cycles(n):
    root = Tree(20)
    for i in range(n):
        root.insert(i * 17 % 41)
    return list(root), root


def _tree():
    root = Tree(5)
    for key in (2, 8, 9, 1, 7, 10, 11, 12):
        root.insert(key)
    return root


@example((_tree(), 3))
def tree_passed_in(root, key):
    for k in range(key):
        root.insert(k + 0.5)
    node = root
    while node.right is not None:
        node = node.right
    return node.key, node.parent


class Shape(ABC):
    sides = 0

    def __init__(self, scale):
        self.scale = scale

    @abstractmethod
    def area(self): ...

    def cost(self):
        return self.area() * self.scale + self.sides


class Square(Shape):
    sides = 4

    def area(self):
        return 1

    @classmethod
    def unit(cls):
        return cls(1)


class Disc(Shape):
    def __init__(self, radius):
        super().__init__(2.0)
        self.radius = radius

    def area(self):
        return 3 * self.radius**2

    def cost(self):
        return super().cost() + 1


@example((7,))
def inheritance(n):
    shapes = [Square.unit()] + [Disc(k) if k % 2 else Square(k) for k in range(n)]
    return [s.cost() for s in shapes], sum(isinstance(s, Disc) for s in shapes), [hasattr(s, "radius") for s in shapes]


@example((0,), (1,))
def attribute_that_may_be_missing(n):
    shape = Square(1)
    if n:
        shape.colour = "red"
    return shape.colour


class Rod:
    def __init__(self, n):
        self.u, self.t, self.peaks = np.linspace(0, 1, n) ** 2, 0, []

    def step(self, dt):
        self.u[1:-1] += dt * (self.u[2:] - 2 * self.u[1:-1] + self.u[:-2])
        self.t += dt
        self.peaks.append(self.u[1:-1].max())


@example((9, 4))
def simulation_made_inside(n, steps):
    rod = Rod(n)
    for _ in range(steps):
        rod.step(0.25)
    return rod


@example((Rod(9), 4))
def simulation_passed_in(rod, steps):
    for _ in range(steps):
        rod.step(0.25)
    return rod.t


@dataclasses.dataclass(order=True)
class Job:
    due: float
    name: str = dataclasses.field(compare=False, default="job")
    tags: list = dataclasses.field(compare=False, default_factory=list)


@dataclasses.dataclass
class Particle:
    position: np.ndarray
    velocity: np.ndarray


@example((9,))
def dataclasses_in_containers(n):
    queue, particles = [], [Particle(np.zeros(2), np.array([1.0, k])) for k in range(n)]
    for k in range(n):
        heapq.heappush(queue, Job(k * 5 % 7 / 2))
        queue[0].tags.append(k)
        for p in particles:
            p.position += 0.5 * p.velocity
    twin = copy.copy(queue[0])
    return queue, twin, twin == queue[0], dataclasses.replace(twin, name="other"), particles, f"{Job(1.0, tags=())}"


class Colour(enum.Enum):
    RED = "r"
    GREEN = "g"


class Level(enum.IntEnum):
    LOW = -1
    HIGH = 4


@example((5, Colour.RED, Level.HIGH), (2, Colour.GREEN, Level.LOW))
def enums(n, colour, level):
    counts = dict.fromkeys(Colour, 0)
    for k in range(n):
        counts[Colour.GREEN if k % 2 else colour] += level * k
    return (
        counts,
        colour.value,
        level.name,
        colour is Colour.RED,
        sorted([level, Level.LOW]),
        f"{colour}",
        np.arange(9)[level],
    )


class Link:
    __slots__ = ("next", "value")

    def __init__(self, value, next=None):
        self.value, self.next = value, next


def linked(n):
    return Link(n, linked(n - 1) if n else None)


@example(([Link(1), Link(2, Link(3))], 3))
def made_by_a_recursive_function(links, n):
    links.append(linked(n))


class Grade(enum.Enum):
    LOW, HIGH = 2, 5


@example((5, "LOW"), (3, "LOW"), (2, "x"))
def members_by_value_and_name(value, name):
    return Grade(value), Grade[name]


class Plot:
    def __init__(self, rows):
        self.rows, self.first, self.yields = rows, rows[0], {"a": np.ones(2)}


@example((3,))
def deep_copies(n):
    plot = Plot([[k] * 2 for k in range(n)])
    twin, others = copy.deepcopy((plot, {n: {1, 2}}))
    twin.first.append(9)
    twin.yields["a"] += 1
    others[n].add(0)
    return plot, twin, others


@example(({Grade.LOW: 1},))
def a_missing_member(table):
    return table[Grade.HIGH]
