"""Templates for statements, and how often each group is drawn. `templates.py` has the notation."""

CAUGHT = (
    "`IndexError;KeyError;ZeroDivisionError;ValueError;LookupError;Fault;Exception;Exception;"
    "(IndexError, KeyError);(ValueError, ArithmeticError, Fault);(LookupError, Fault, StopIteration)`"
)


def _lines(text):
    """Templates of one line each, set apart by two spaces."""
    return tuple(template for line in text.strip().splitlines() for template in line.strip().split("  "))


def _blocks(text):
    """Templates that are set apart by empty lines."""
    return tuple(text.replace("CAUGHT", CAUGHT).strip().split("\n\n"))


BINDINGS = _lines("""
    <v!C> = <C>  <v!C> = <C>  <v!T> = <T>  <v!T> = <T>  <v!T> = <@T>  <v!C> = <@C>  <v!N> = <N>  <v!str> = <str>
    <v!list[T]> = [<@T>, `<@T>;<T>`]  <v!dict[K,T]> = {<K>: <@T>}  <v!T>, <w!U> = <@tuple[T,U]>
    <v!T>, *<w!list[T]> = <@list[T]>  <v!iter[T]> = <iter[T]>  <v!iter[T]> = <iter[T]>  <v!T> = next(<@iter[T]>)
    <v!Store> = <Store>  <v!Node> = <Node>  <v!list[Shape]> = [<Shape>, <Shape>]  <v!T> = <@seq[T]>[<index>]
""")
CHANGES = _lines("""
    <=T> = <T>  <=T> = <T>  <=T> = <&T>  <=N> `+;-;*`= <N>  <=N> += <N>  <=int> `//;%;^`= <int>  <=str> += <str>
    <=T>, <@seq[T]>[<index>] = <@seq[T]>[-1], <=T>  <@seq[T]>.append(<T>)  <@seq[T]>.append(<T>)
    <@seq[T]>.append(<&T>)  <@seq[T]>[<index>] = <T>  <@seq[N]>[<index>] `+;*`= <N>  <@seq[T]>.extend(<each[T]>)
    <@seq[T]>.insert(<index>, <T>)  <@seq[T]>.`pop;pop;reverse;reverse;clear`()  <@seq[E]>.remove(<E>)
    del <@seq[T]>[<index>]  del <@list[T]>[`1:;::2;:<index>`]  <@list[T]>[`:;1:2;<index>:;:0`] = <list[T]>
    <=list[T]> `+= <each[T]>;+= <list[T]>;*= 2`  <@list[O]>.sort(`;reverse=True`)
    <@list[T]>.sort(key=lambda <x:T>: <+O>)  heapq.heappush(<@list[O]>, <O>)  heapq.heapify(<@list[O]>)
    bisect.insort(<@list[O]>, <O>)  `random;<@Random>;<@rng>`.shuffle(<@list[T]>)
    <@deque[T]>.`appendleft(<T>);rotate(<int>);popleft();extendleft(<list[T]>)`
    <@map[K,T]>[<K>] = <T>  <@map[K,T]>[<K>] = <T>  <@map[K,N]>[<K>] += <N>  del <@map[K,T]>[<K>]
    <@map[K,T]>.`pop(<K>, None);popitem();update(<dict[K,T]>)`  <@map[K,list[T]]>.setdefault(<K>, []).append(<T>)
    <@map[K,N]>[<&K>] = <@map[K,N]>.get(<K>, 0) + <N>  <@ddict[K,list[T]]>[<K>].append(<T>)
    <@counter[K]>`[<K>] += <int>;.update(<list[K]>);.subtract(<list[K]>)`  <@set[K]>.`add;add;discard;remove`(<K>)
    <@set[K]>.`update;difference_update`(<list[K]>)  <=set[K]> `|;&;-;^`= <set[K]>  <@set[K]>.add(<K>)
    <@array>[<index>] `=;+=` <num>  <=array> `+;*;-`= <`array;float`>  <@array>[`:;1:;::2`] = <num>
    <@Node>.next = <`Node;opt[Node]`>  <@Node>.next = <&Node>  <@Node>.kids.append(<Node>)  <@Node>.value = <P>
    <@Node>.reverse(`2;5`)  <@Shape>.grown(<num>)  <=Vec> += <Vec>  <@Store>.put(<Q>)  <@Store>[<index>] = <Q>
    <@Store>.step()  <@Job>.tags.append(<int>)  next(<@iter[T]>, None)  `random;np.random`.seed(<int> % 9)
""")
RECORDS = _lines("""
    log.append(<int>)  log.append(<int>)  print(<@T>)  print(<str>, <num>`;, sep='|';, end=''`)  print(<T>, <&C>)
    print(f"{<@T>} and {<@N>`;:.3f;:6`}")  print(next(<@iter[T]>, None))  print(<bool>)
""")
RISKS = _lines("""
    log.append(checked(<int>, log))  log.append(<int> // (<int> % 2))  print(<@seq[T]>[<int>])  <@seq[T]>.pop()
    print(<@dict[K,T]>[<K>])  log.append(int(<str>))  <@seq[E]>.remove(<E>)  del <@map[K,T]>[<K>]  next(<@iter[T]>)
    <@array>[<int>] = <num>  <@set[K]>.remove(<K>)  assert <bool>`;, <str>`  <=float> /= <int> % 2
""") + _blocks("""
if <bool>:
    raise `ValueError(<str>);KeyError(<K>);IndexError;Fault(<int>);Fault(<str>);Overdrawn(<int>)`

if <bool>:
    raise `Fault('no');Overdrawn(<int>)`
""")
BRANCHES = _blocks("""
if <bool>:
    <block>

if <`bool;bool;C;int;str`>:
    <block>
else:
    <block>

if (<x:T> := <@opt[T]>) is not None:
    <block>

match <int> % 4:
    case 0`; | 3`:
        <block>
    case `1;2;_`:
        <block>

match <@list[T]>:
    case [<x:T>`;, *_;, _;, *_, _`]`; if <+bool>`:
        <block>
    case `[];_`:
        log.append(<int>)

match (<int> % 2, <@T>):
    case (`0;1`, <x:T>)`; if <+bool>`:
        <block>

match <@Shape>:
    case `Disc(radius=<x:int>);Square(scale=<x:num>)`:
        <block>
    case _:
        log.append(<int>)

match <@Job>:
    case Job(<x:int>, `'job';_`):
        <block>

match <`@Colour;Colour`>:
    case Colour.RED`; | Colour.BLUE`:
        <block>
    case _:
        log.append(<int>)

match <@dict[str,T]>:
    case {'a': <x:T>}:
        <block>

match <@num>:
    case `int;float`():
        <block>
""")
LOOPS = _blocks("""
for <i:int> in range(`3;<int> % 5;n;n;25`):
    <loop>

for <x:T> in <@bag[T]>:
    <loop>

for <x:T> in <each[T]>:
    <loop>

for <x:T> in <`@iter[T];@bag[T]`>:
    <loop>
    if <+bool>:
        break
else:
    log.append(<int>)

for <i:int>, <x:T> in enumerate(<@seq[T]>):
    <loop>

for <k:K>, <x:T> in `<@map[K,T]>.items();list(<@map[K,T]>.items())`:
    <loop>

for <x:T>, <y:U> in zip(<@bag[T]>, <each[U]>):
    <loop>

for <x:T> in `<@list[T]>;<@list[T]>;reversed(<@list[T]>);<@seq[T]>`:
    if len(<@seq[T]>) < 7 and <+bool>:
        <@seq[T]>.`append(<+T>);pop();insert(0, <x>);clear()`
    <loop>

for <k:K> in <@map[K,T]>:
    `<@map[K,T]>[<k>] = <+T>;<@map[K,T]>[<+K>] = <+T>;<@map[K,T]>.pop(<+K>, None)`

for <k:K> in <@set[K]>:
    <@set[K]>.`add;discard`(<+K>)

<w.int> = 0
while <w> < `3;5` and <`+bool;@C`>:
    <w> += 1
    <loop>

<w.int> = 0
while <@seq[T]> and <w> < 6:
    <w> += 1
    <x:T> = <@seq[T]>.pop()
    <loop>

<x.Node> = <@Node>
for _ in range(4):
    <block>
    if <x>.next is None:
        break
    <x> = <x>.next
""")
TRIES = _blocks("""
try:
    <guarded>
except CAUGHT:
    <block>

try:
    <guarded>
except CAUGHT as error:
    `print(error);print(error);print(repr(error));print(f'failed: {error}');<block>`

try:
    <guarded>
except Overdrawn as error:
    log.append(error.amount)
except CAUGHT:
    `pass;log.append(-1)`
else:
    <block>

try:
    <guarded>
finally:
    <block>

try:
    <guarded>
except CAUGHT:
    log.append(-2)
    `pass;pass;raise;raise Fault(<int>);raise ValueError('again') from None`
finally:
    <block>

for <i:int> in range(`3;n`):
    try:
        <loop>
        if <i> `==;>;!=` 1:
            `break;continue;log.append(checked(<+int>, log))`
    except CAUGHT:
        `continue;break;log.append(<i>)`
    finally:
        `log.append(<i>);<block>`
""")
JUMPS = ("if <bool>:\n    `break;continue`",)
RETURNS = ("if <bool>:\n    return <R>",)
YIELDS = ("yield <Y>", "yield <Y>", "yield from <each[Y]>")


USES = {  # of the expression `{}`, which gives an X, or whose items are Xs
    "value": ("<v!X> = {}", "<v!X> = {}", "<v!list[X]> = [{} for _ in range(n)]", "print({})"),
    "each": ("for <x:X> in {}:\n    <loop>", "<v!list[X]> = list({})"),
    "iter": ("<v!iter[X]> = {}\nprint(next(<v>, None))", "for <x:X> in {}:\n    <loop>", "<v!list[X]> = list({})"),
}


def exits(scope):
    return JUMPS * 2 * scope.in_loop + RETURNS * bool(scope.result) or RISKS


def weights(scope, may_nest, has_calls):
    """The empty group stands for a call of one of the program's functions."""
    nests = may_nest * (2 if scope.nesting == 0 else 1)
    simple = {BINDINGS: 3 if scope.nesting else 6, CHANGES: 16, RECORDS: 4, RISKS: 1, (): 4 * has_calls}
    leaving = {JUMPS: 2 * scope.in_loop, RETURNS: bool(scope.result), YIELDS: 6 * bool(scope.yields)}
    return simple | leaving | {BRANCHES: 2 * nests, LOOPS: 2 * nests, TRIES: 2 * nests}
