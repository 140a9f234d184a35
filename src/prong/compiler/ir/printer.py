"""The text form of the IR. It is Python syntax, so that `parser` can lean on Python's; docs/ir.md describes it."""

import keyword
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from prong.compiler.ir.function import Function, c_strides
from prong.compiler.ir.loops import SEQUENTIAL, Dim, Fork, Loop, While
from prong.compiler.ir.nodes import ZERO, ArrayType, Const, Node, Type, Var, is_region, operands_first
from prong.compiler.ir.operations import OPERATIONS
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.queries import used_in
from prong.compiler.ir.statements import Alloc, Bind, Block, Call, Check, Cooperate, If, Read, Statement, Write
from prong.compiler.ir.types import BOOL, F64, I64, POINTER, SCALARS, MemType, PointerType, RegionType

FORMAT_VERSION = 2
INFIX = {
    "lt": ("<", 0), "le": ("<=", 0), "eq": ("==", 0), "ne": ("!=", 0),
    "and": ("&", 1), "or": ("|", 1), "xor": ("^", 1),
    "add": ("+", 2), "sub": ("-", 2),
    "mul": ("*", 3), "div": ("/", 3), "floordiv": ("//", 3), "mod": ("%", 3),
}  # fmt: skip
_STATEMENT_WORDS = "alloc read write bind check fork dim carry merge load store assume arena inf nan region ptr mem"
_RESERVED = frozenset((*OPS, *OPERATIONS, *SCALARS, *_STATEMENT_WORDS.split(), "undefined", "strided", "invert"))


def print_function(function: Function) -> str:
    """With its callees after it."""
    texts = ("\n".join(_Printer(member).lines) for member in function.with_callees)
    return "\n\n".join([f"version({FORMAT_VERSION})", *texts]) + "\n"


class _Printer:
    def __init__(self, function: Function) -> None:
        self.lines: list[str] = []
        self._depth, self._is_inline = 0, False
        self._names: dict[Node, str] = {}
        self._taken = set(_RESERVED)
        self._counts: Counter[str] = Counter()
        # A node with several users is named where it is first needed. After `gcm`, every node has a `Let`.
        roots = [*used_in(function.body), *function.returns]
        uses = Counter([*roots, *(arg for node in operands_first(roots) for arg in node.args)])
        self._shared = {node for node, count in uses.items() if count > 1 and node.height > 1} | _every_tenth(roots)
        if function.stage != "values":
            self._shared = set()
            self._line(f"@stage({function.stage!r})")
        params = ", ".join(self._declare(function.inputs))
        name = _identifier(function.name)
        self._line(f"def {name}{'_' * keyword.iskeyword(name)}({params}):")  # `lambda` is a keyword
        with self._indented():
            self._header(function)
            self._block(function.body)
            self._line(f"return [{self._list([*function.returns, *function.mem_out])}]")

    def _header(self, function: Function) -> None:
        for assumption in function.assumptions:
            self._line(f"assume({self._inline([assumption])})")
        for param in function.params:
            if param.contents is not None:
                self._line(f"table({self._names[param]}, {param.contents.tolist()})")
        if function.threads is not None:
            on_gpu = f", {self._inline([function.gpu_arena_bytes])}" * (function.gpu_arena_bytes != ZERO)
            self._line(f"arena({self._inline([function.arena_bytes])}, {self._names[function.threads]}{on_gpu})")
        for header, arrays in (("resident", function.gpu_arguments), ("read_only", function.read_only)):
            if arrays:
                self._line(f"{header}({self._list(arrays)})")

    def _line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    @contextmanager
    def _indented(self) -> Iterator[None]:
        known, lines = dict(self._names), len(self.lines)
        self._depth += 1
        yield
        if len(self.lines) == lines:
            self._line("pass")
        self._depth -= 1
        self._names = {node: name for node, name in self._names.items() if node in known or isinstance(node, Var)}

    def _name(self, node: Node) -> str:
        stem = _identifier(getattr(node, "name", "") or ("m" if isinstance(node.type, MemType) else "v"))
        name = stem
        while name in self._taken or keyword.iskeyword(name):
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}" if stem[-1].isdigit() else f"{stem}{self._counts[stem]}"
        self._taken.add(name)
        self._names[node] = name
        return name

    def _declare(self, variables: Sequence[Var]) -> list[str]:
        names = [self._name(variable) for variable in variables]
        return [f"{name}: {self._type_of(variable)}" for name, variable in zip(names, variables, strict=True)]

    def _type_of(self, variable: Var) -> str:
        bounds = f"({variable.bounds[0]}, {variable.bounds[1]})" if variable.bounds else ""
        return self._type(variable.type) + bounds

    def _type(self, type_: Type) -> str:
        if isinstance(type_, ArrayType):
            text = f"{type_.element}[{self._inline(type_.shape) or '()'}]"
            is_dense = type_.strides == c_strides(type_.shape, type_.element.size)
            return text if is_dense else f"strided({text}, {self._inline(type_.strides)})"
        if isinstance(type_, MemType):
            return f"mem({type_.space!r}" + ("" if type_.chain is None else f", {type_.chain}") + ")"
        if isinstance(type_, PointerType):
            return "ptr" if type_ == POINTER else f"ptr({type_.space!r})"
        return ("objects" if type_.is_managed else "region") if isinstance(type_, RegionType) else str(type_)

    def _list(self, nodes: Iterable[Node]) -> str:
        return ", ".join(map(self._expression, nodes))

    def _inline(self, nodes: Sequence[Node]) -> str:
        """Where no line can come first, a deep node that is used again is named by `:=`, for this list alone."""
        uses = Counter(arg for node in operands_first(nodes) for arg in node.args)
        shared, self._shared = self._shared, {node for node, count in uses.items() if count > 1 and node.height > 5}
        self._is_inline, known = True, len(self._names)
        text = self._list(nodes)
        while len(self._names) > known:
            self._names.popitem()
        self._is_inline, self._shared = False, shared
        return text

    def _expression(self, node: Node, binding: int = -1) -> str:
        if node in self._names:
            return self._names[node]
        if isinstance(node, Const):
            return _constant(node)
        if isinstance(node, Var):
            return f"undeclared_{_identifier(node.name)}"
        if node not in self._shared:
            return self._operation(node, binding)
        text = self._operation(node, -1)
        if self._is_inline:
            return f"({self._name(node)} := {text})"
        self._line(f"{self._name(node)} = {text}")
        return self._names[node]

    def _operation(self, node: Node, binding: int) -> str:
        if node.op in INFIX:
            symbol, own = INFIX[node.op]
            left = self._expression(node.args[0], own if own > 1 else 2)
            text = f"{left} {symbol} {self._expression(node.args[1], max(own + 1, 2))}"
            return f"({text})" if own < binding else text
        callee = {"cast": str(node.type), "not": "invert"}.get(node.op, node.op)
        return f"{callee}({self._list(node.args)})"

    def _element(self, array: Node, index: Sequence[Node]) -> str:
        return f"{self._expression(array)}[{self._list(index) or '()'}]"

    def _block(self, block: Block) -> None:
        for statement in block:
            self._statement(statement)

    def _define(self, statement: Statement, callee: str, arguments: Sequence[str], typed: bool = False) -> None:
        arguments = [*filter(None, arguments), *([f"mem=[{self._list(statement.mem_in)}]"] if statement.mem_in else [])]
        self._assign([*statement.results, *statement.mem_out], f"{callee}({', '.join(arguments)})", typed)

    def _assign(self, results: Sequence[Var], text: str, typed: bool) -> None:
        if len(results) == 1:
            text = f"{self._declare(results)[0] if typed else self._name(results[0])} = {text}"
        elif results:
            for declaration in self._declare(results) if typed else ():
                self._line(declaration)
            text = f"{', '.join(self._names.get(result) or self._name(result) for result in results)} = {text}"
        self._line(text)

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Let(node):
                text = self._operation(node, -1)
                self._line(f"{self._name(node)} = {text}")
            case Alloc():
                self._define(statement, "alloc", [], typed=True)
            case Read(_, array, index):
                self._define(statement, "read", [self._element(array, index)], typed=is_region(array))
            case Write(_, array, index, value):
                self._define(statement, "write", [self._element(array, index), self._expression(value)])
            case Bind(_, value):
                self._define(statement, "bind", [self._expression(value)])
            case Load(result, pointer, offset):
                self._define(statement, "load", [str(result.type), self._list([pointer, offset])])
            case Store():
                self._define(statement, "store", [self._list(statement.operands)])
            case Check(condition, failure, values):
                parts = [self._expression(condition), _class(failure.error), repr(failure.message), self._list(values)]
                self._define(statement, "check", [*parts, "verbatim=True" * failure.verbatim])
            case Call(_, callee, arguments, attributes):
                options = (f"{name}={value!r}" for name, value in attributes.items())
                self._define(statement, callee, [self._list(arguments), *options], typed=True)
            case If():
                self._branch(statement)
            case Loop():
                self._loop(statement)

    def _branch(self, branch: If) -> None:
        if isinstance(branch, Cooperate):
            arguments = ", ".join(filter(None, [self._list(branch.keys), f"name={branch.name!r}"]))
            header = f"for {', '.join(map(self._name, branch.shared)) or '()'} in cooperate({arguments}):"
        else:
            header = f"if {self._expression(branch.condition)}:"
        for line, (_, block, values) in zip((header, "else:"), branch.arms, strict=True):
            if block or values or line is header:
                self._line(line)
                with self._indented():
                    self._block(block)
                    if values:
                        self._line(f"yield {self._list(values)}")
        if branch.merges:
            self._assign(
                branch.results, "merge()", _needs_types(branch.results, [merge.if_true for merge in branch.merges])
            )

    def _loop(self, loop: Loop) -> None:
        inits = [carry.init for carry in loop.carries]
        kinds = [carry.reduction for carry in loop.carries]
        # What the header shares with others is named first, so that `carry` stands next to its loop.
        self._list(loop.operands)
        if loop.carries:
            options = f", reductions={kinds!r}" if set(kinds) != {SEQUENTIAL} else ""
            params = [carry.param for carry in loop.carries]
            self._assign(params, f"carry({self._list(inits)}{options})", _needs_types(params, inits))
        if isinstance(loop, Fork):
            parts = [self._dim(dim) for dim in loop.dims]
            parts += [f"{flag}=True" for flag in ("independent", "reorders", "pairwise") if getattr(loop, flag)]
            parts += [] if loop.grain is None else [f"grain={self._expression(loop.grain)}"]
            self._line(f"for {', '.join(self._name(dim.index) for dim in loop.dims)} in fork({', '.join(parts)}):")
        elif isinstance(loop, While):
            condition = self._inline([loop.condition])
            self._line(f"while dim({condition}, {loop.name!r}{', reorders=True' * loop.reorders}):")
        with self._indented():
            self._block(loop.body)
            if loop.carries:
                self._line(f"yield {self._list(carry.next for carry in loop.carries)}")
        if loop.carries:
            self._assign(loop.results, "merge()", _needs_types(loop.results, inits))

    def _dim(self, dim: Dim) -> str:
        options = ", parallel=True" * dim.parallel + f", lanes={dim.lanes}" * (dim.lanes > 1)
        options += f", device={dim.device!r}" * (dim.device is not None) + ", is_spread=True" * dim.is_spread
        return f"dim({self._expression(dim.extent)}, {dim.name!r}{options})"


def _needs_types(variables: Sequence[Var], sources: Sequence[Node]) -> bool:
    return any(
        variable.bounds or variable.type != source.type for variable, source in zip(variables, sources, strict=True)
    )


def _every_tenth(roots: Sequence[Node]) -> set[Node]:
    """Nodes to name so that no expression is deeply nested."""
    heights: dict[Node, int] = {}
    for node in operands_first(roots):
        heights[node] = 1 + max((heights[arg] % 10 for arg in node.args), default=0)
    return {node for node, height in heights.items() if height == 10}


def _identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_") or "v"
    return f"v{name}" if name[0].isdigit() else name


def _class(error: type[BaseException]) -> str:
    return error.__name__ if error.__module__ == "builtins" else repr(f"{error.__module__}:{error.__qualname__}")


def _constant(node: Const) -> str:
    if node.op == "undefined":
        return f"undefined({node.type})"
    text = repr(node.value) if math.isfinite(node.value) else str(node.value)
    return text if node.type in (BOOL, I64, F64) else f"{node.type}({text})"
