"""Templates for expressions, by the kind that they give. `templates.py` has the notation."""

from fuzz.objects.kinds import parse


def _table(text):
    """A line in the margin is a kind. Each line under it has templates, set apart by two spaces."""
    rows = []
    for line in text.strip().splitlines():
        if line.startswith(" "):
            rows += [(rows[-1][0], template) for template in line.strip().split("  ")]
        else:
            rows.append((parse(line), None))
    return [row for row in rows if row[1]]


LITERALS = _table("""
int
    `0;1;2;3`  `1;2;4;5;7;(-1);(-3);12;100`
float
    `0.0;0.5;1.5;(-2.25);3.0;0.1;(-0.0);1e3`
num
    <int>  <float>  <int>  <float>  np.`float64;int64;int64;float32;int32`(<int>)
bool
    `True;False`  (<int> `<;>;==;!=` <int>)  (<int> % 2 == `0;1`)  (<int> `<;>=` <int>)
str
    `'a';'b';'ab'`  `'';'a';'12';'x y';'b,a,c';'Éa€';' 7 ';'2.5'`
index
    `0;-1`  `0;1;-1;2;-2`  <int> % `2;3`  <int>
array
    np.array([<float>, <float>, 2.0])  np.`zeros;ones`(3)  np.arange(3.0)
opt[T]
    None  <T>  <T>
tuple[T,U]
    (<T>, <U>)
list[T]
    [<T>, <T>]  [<T>, <T>, <T>]  [<T>]  [<T>] * `2;3;20`  []  [<T> for _ in range(`2;4;18`)]
list[int]
    list(range(`3;5;30`))  [<int>, 3, 1, <int>]
deque[T]
    deque(<list[T]>`;;, maxlen=3`)
set[K]
    {<K>, <K>, <K>}  set(<list[K]>)  set()
dict[K,T]
    {<K>: <T>, <K>: <T>}  {}  {<k:K>: <T> for <k> in <list[K]>}
dict[int,T]
    {1: <T>, <int>: <T>}  {<k:int>: <+T> for <k> in range(`3;20`)}
dict[str,T]
    {'a': <T>, `'b';<str>`: <T>}  {'a': <T>, 'b': <T>}
ddict[K,int]
    defaultdict(int)
ddict[K,list[T]]
    defaultdict(list)
counter[K]
    Counter(`;<list[K]>`)
iter[T]
    iter(<list[T]>)
each[T]
    <list[T]>
each[int]
    range(`3;4;<int> % 5`)
Colour
    Colour.`RED;GREEN;BLUE`
Node
    Node(<P>)  Node(<P>, Node(<P>))  ring(<P>, `1;2;4`)
Shape
    Square(<num>)  Disc(<int>)  Shape(<int>)
Job
    Job(<int>`;, <str>;, tags=<list[int]>`)
Vec
    Vec(<num>, <float>)
Store
    Store(<Q>)
rng
    np.random.default_rng(`1;2;3`)
Random
    random.Random(`1;2;3`)
legacy
    np.random.RandomState(`1;2;3`)
""")

COMPOUND = _table("""
T
    <@seq[T]>[<index>]  <@seq[T]>.pop()  <@map[K,T]>[<K>]  <@map[K,T]>.get(<K>, <T>)  (<T> if <bool> else <T>)
    <@dict[K,T]>.`pop;setdefault`(<K>, <T>)  next(<@iter[T]>`;, <T>`)  <@deque[T]>.popleft()  <@list[T]>.pop(<index>)
    random.choice(<@list[T]>)  `min;max`(<@list[T]>, key=lambda <x:T>: <+int>)  (lambda <x:U>: <+T>)(<&U>)
O
    `min;max`(<each[O]>`;, default=<O>`)  `min;max`(<O>, <O>)  heapq.heappop(<@list[O]>)
    heapq.`heappushpop;heapreplace`(<@list[O]>, <O>)
N
    (<N> `+;-` <N>)  (<N> `+;-;*` <N>)  sum(<each[N]>, <N>)  abs(<N>)  (<N> `or;and` <N>)
    functools.reduce(lambda <a:N>, <b:N>: <a> `+;-;* 2 +` <b>, <each[N]>`;, <N>`)
int
    (<int> `+;-;^;&` <int>)  (<int> `//;%` <int>)  (<int> * <int> % 101)  len(<@C>)  len(<@C>)  len(<str>)
    int(<`num;str;bool`>)  <@seq[E]>.`count;index`(<E>)  <str>.`find;count`(<str>)  <@counter[K]>[<K>]
    bisect.bisect_`left;right`(<@list[O]>, <O>)  sum(<each[int]>)  sum(<+bool> for <x:T> in <@bag[T]>)
    ord(<str>[<index>])  round(<float>)  <@Colour>.value  (Level.`LOW;HIGH` + <int>)  <@Node>.length(`3;6`)
    random.`randint(0, ;randrange(`<int>)  <@Random>.randint(0, 9)  int(<@rng>.integers(<int>))
    np.random.randint(`5;<int>`)  checked(<int>, log)  depth(<int> % 5, log)  <@set[int]>.pop()  len(<@Store>)
    <@Store>.put(<Q>)  <@legacy>.randint(7)
float
    (<int> / <int>)  (<float> `*;/;+` <`int;float`>)  float(<`num;str`>)  math.sqrt(<num>)  random.random()
    <@rng>.`random();normal();uniform(0, <int>);exponential()`  <@Random>.`random();gauss(0, 1);uniform(1, 2)`
    np.random.`rand();randn()`  <@legacy>.`rand();normal()`  float(<array>.sum())
num
    (<num> `+;-;*;/;//;%` <num>)  <array>[<index>]  <array>.`sum;max;argmin`()  <@Shape>.`area;cost`()  <@Vec>.size
    `min;max`(<num>, <num>)  sum(<each[num]>)  <@rng>.integers(1, 9)  <@Shape>.sides  getattr(<@Shape>, 'radius', 0)
bool
    (<O> `<;<=;>` <O>)  (<E> `==;!=` <E>)  (<E> `in;not in` <@bag[E]>)  (<K> `in;not in` <@map[K,T]>)  (not <@C>)
    (<bool> `and;or` <bool>)  (<@C> `is;is not` <&C>)  (<@Node> is <Node>)  (<@opt[T]> is None)  (<num> > <num>)
    `any;all`(<+bool> for <x:T> in <@bag[T]>)  isinstance(<@Shape>, `Disc;Square`)  (<@list[O]> `<;==` <list[O]>)
    <str>.`startswith(<str>);isdigit();isalpha()`  (<str> in <str>)  (<@set[K]> `<=;==;>` <set[K]>)
    isinstance(<num>, `int;float`)  (random.random() < 0.5)  (<@Colour> is <Colour>)  (<@dict[K,E]> == <dict[K,E]>)
str
    (<str> + <str>)  `str;repr`(<&T>)  f"{<@T>`;!r`}:{<@int>`;:3d;:+;:04d`}"  f"{<@N>`;:.2f;:>7;:g`}"  str(<num>)
    <str>.`upper;strip;title;lower`()  <str>.replace(<str>, <str>)  <str>[`<index>;1:;::-1;:<index>`]
    `'';'-'`.join(<each[str]>)  (<str> * (<int> % 3))  chr(97 + <int> % 26)  <@Colour>.name  <@Shape>.label()
    ('%d %s' % (<int>, <str>))  '{}/{}'.format(<num>, <str>)  <str>.`zfill;center;ljust`(4)
index
    <int> % `2;3`  <int>  `0;-1;1`  np.int64(<int> % 2)
array
    (<array> `+;-;*` <`array;float;int`>)  <array>.copy()  <@array>[::-1]  <@array>[:]  np.full(3, <float>)
    <@rng>.`random(3);normal(size=3)`  np.random.rand(3)  np.cumsum(<array>)  np.array((<@list[N]> * 3)[:3], float)
opt[T]
    <@map[K,T]>.get(<K>)  (<T> if <bool> else None)  next(<iter[T]>, None)  <T>
tuple[T,U]
    (<T>, <U>)  (<T>, <U>)  <@dict[T,U]>.popitem()
tuple[int,int]
    divmod(<int>, <int>)
list[T]
    list(<each[T]>)  list(<each[T]>)  [<+T> for <x:U> in <@bag[U]>`; if <+bool>`]  [<+T> for <i:int> in <each[int]>]
    <@list[T]>[`:;1:;::-1;:<index>;<index>:;::2`]  (<list[T]> + <list[T]>)  (<list[T]> * (<int> % 3))  [<T>, <T>]
    [*<each[T]>, <T>]  copy.`copy;deepcopy`(<@list[T]>)  <@list[T]>.copy()  random.sample(<@list[T]>, `1;2`)
    sorted(<each[T]>, key=lambda <x:T>: <+O>`;, reverse=True`)  [<x:T> for row in <@list[list[T]]> for <x> in row]
    [<+T> for <k:K>, <v:U> in <@map[K,U]>.items()]  list(<@iter[T]>)
list[O]
    sorted(<each[O]>`;, reverse=True`)  heapq.`nsmallest;nlargest`(2, <list[O]>)  merge_sort(<list[O]>)
list[str]
    <str>.split(`;',';'a'`)
list[float]
    <array>.tolist()
list[tuple[K,int]]
    <@counter[K]>.most_common(`;2`)
deque[T]
    deque(<each[T]>`;, maxlen=2`)  <@deque[T]>.copy()
set[K]
    set(<each[K]>)  {<+K> for <x:T> in <each[T]>}  (<set[K]> `|;&;-;^` <set[K]>)  <@set[K]>.copy()
    <@set[K]>.`union;intersection;difference`(<list[K]>)  (<@map[K,T]>.keys() & <set[K]>)
dict[K,T]
    {<+K>: <+T> for <x:U> in <each[U]>}  dict(zip(<each[K]>, <each[T]>))  dict.fromkeys(<each[K]>, <T>)
    {**<@dict[K,T]>, <K>: <T>}  (<dict[K,T]> | <dict[K,T]>)  dict(<@map[K,T]>)  <@dict[K,T]>.copy()
    {<k:K>: <+T> for <k>, <v:U> in <@map[K,U]>.items()`; if <+bool>`}
ddict[K,N]
    defaultdict(lambda: <N>)
counter[K]
    Counter(<each[K]>)  (<@counter[K]> `+;-` <counter[K]>)
each[T]
    <@bag[T]>  <@bag[T]>  <@bag[T]>  <@map[T,U]>`;.keys()`  <@map[K,T]>.values()  <@counter[T]>`;.elements()`
    <@iter[T]>  <iter[T]>  <list[T]>  reversed(<@seq[T]>)  (<T>, <T>)  (<+T> for <x:U> in <@bag[U]>)
each[tuple[T,U]]
    <@map[T,U]>.items()  zip(<each[T]>, <each[U]>)  itertools.product(<list[T]>, <list[U]>)
each[int]
    range(<int> % 6)  range(<int> % 5, `-1, -1;9, 3`)  range(len(<@C>))
each[str]
    <str>
each[num]
    <array>
each[Colour]
    Colour
iter[T]
    iter(<each[T]>)  iter(<@bag[T]>)  (<+T> for <x:U> in <@bag[U]>`; if <+bool>`)  logged(<each[T]>, log)
    map(lambda <x:U>: <+T>, <@bag[U]>)  filter(lambda <x:T>: <+bool>, <each[T]>)  reversed(<list[T]>)
    itertools.chain(<each[T]>, <each[T]>)  itertools.islice(<each[T]>, `2;1, 4;0, None, 2`)  logged(<@bag[T]>, log)
    itertools.`takewhile;dropwhile`(lambda <x:T>: <+bool>, <each[T]>)  itertools.repeat(<T>, 3)
    itertools.islice(itertools.cycle(<list[T]>), 5)  flattened(<@list[list[T]]>)
iter[N]
    itertools.accumulate(<each[N]>)  map(operator.`add;sub`, <each[N]>, <each[N]>)
iter[int]
    Countdown(<int> % 5)  itertools.islice(itertools.count(<int>), 4)  map(len, <@list[list[T]]>)
iter[Node]
    <@Node>.walk(`3;5`)
iter[tuple[int,T]]
    enumerate(<each[T]>`;, 1`)
iter[tuple[T,T]]
    itertools.pairwise(<each[T]>)  itertools.`combinations;permutations`(<list[T]>[:3], 2)
Node
    Node(<P>, <opt[Node]>)  (<@opt[Node]> or <Node>)  <@Node>.pushed(<P>)  copy.copy(<@Node>)  <@Node>.last(4)
Shape
    Square.unit()  `Square;Disc`(<int>)  <@Shape>.grown(<num>)
Job
    dataclasses.replace(<@Job>, due=<int>)  Job(<int>, <str>, <list[int]>)  copy.copy(<@Job>)
Vec
    (<Vec> + <Vec>)  (<`int;float`> * <Vec>)  (-<Vec>)
Colour
    Colour(<int> % `3;4`)  Colour[`'RED';'BLUE'`]
Q
    <@Store>[<index>]
""")
