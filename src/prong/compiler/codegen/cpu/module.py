"""An LLVM module. Each kernel has one of its own, whose text says nothing of where in the program the kernel stands.

So equal kernels are compiled once, several are compiled at a time, and after an edit the cache has most of them.
"""

import hashlib
import itertools
from dataclasses import dataclass, field
from functools import cached_property

from prong.compiler.codegen.common import FailureSite, exchanged_chains
from prong.compiler.codegen.llvm import elementary, ratio
from prong.compiler.codegen.llvm.arithmetic import resize, resize_float
from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Block
from prong.compiler.ir.types import BOOL, F64, I64, MemType, Scalar
from prong.target.description import Target

FRAME = Value("%frame", None)
WORKER = "(ptr %words, i64 %begin, i64 %end, i64 %thread) noinline nounwind"
_UNNAMED = "kernel.unnamed"


@dataclass
class Module:
    target: Target
    float_flags: str
    values_word: int  # where a failed check's values go
    has_callees: bool = False
    marks_lines: bool = False  # for a profile
    functions: list[str] = field(default_factory=list)
    declarations: dict[str, str] = field(default_factory=dict)
    failures: list[FailureSite] = field(default_factory=list)  # the frame names one by its position, counted from 1
    result_elements: list[tuple[Scalar, int]] = field(default_factory=list)  # of each result array, with its rank
    cuda: str | None = None  # the source of its kernels, if it needs a GPU
    kernel_names: list[str] = field(default_factory=list)
    kernels: dict[str, "Module"] = field(default_factory=dict)  # of the whole program, by their symbols
    first_failure: tuple[int, Value] = 0, constant(0)  # how many came before its own, and that number at run time
    _metadata: list[str] = field(default_factory=lambda: ['!{!"branch_weights", i32 1, i32 100000}'])
    _workers: "itertools.count[int]" = field(default_factory=itertools.count)

    def new_code(self) -> Code:
        return Code(self.target, self.declarations)

    def for_kernel(self) -> "Module":
        """The callees are private to the first module, so a program that has any stays in one."""
        if self.has_callees:
            return self
        own = Module(self.target, self.float_flags, self.values_word, marks_lines=self.marks_lines)
        own.failures, own.result_elements, own.kernels = self.failures, self.result_elements, self.kernels
        return own

    def add_kernel(self, own: "Module", code: Code) -> str:
        """`code` is the body of a `WORKER`, and was written for the module `own`. Gives its symbol."""
        if own is self:
            self.functions.append(code.function(f"internal i32 @{(name := self.worker_name())}{WORKER}"))
            return name
        own.functions.append(code.function(f"i32 @{_UNNAMED}{WORKER}"))
        name = f"kernel.{hashlib.sha256(own.text.encode()).hexdigest()[:24]}"
        own.text = own.text.replace(_UNNAMED, name)
        self.kernels.setdefault(name, own)
        self.declarations[name] = f"declare i32 @{name}{WORKER}"
        return name

    @property
    def with_kernels(self) -> list["Module"]:
        return [*self.kernels.values(), self]

    def worker_name(self) -> str:
        return f"worker{next(self._workers)}"

    def _node(self, text: str) -> str:
        name = f"!{len(self._metadata)}"
        self._metadata.append(text.replace("SELF", name))
        return name

    def alias_scopes(self, block: Block) -> dict[MemType, str]:
        """The metadata for an access on each chain, within a function whose body is `block`.

        A scope holds for a whole call of the function, so chains whose tokens are exchanged inside it share one.
        """
        sets = exchanged_chains(block)
        firsts = (token.type for statement in walk(block) for token in statement.mem_in[:1])
        chains = dict.fromkeys(chain for chain in firsts if isinstance(chain, MemType))
        domain = self._node("distinct !{SELF}")
        groups = dict.fromkeys(sets.find(chain) for chain in chains if chain.chain is not None)
        scopes = {group: self._node(f'distinct !{{SELF, {domain}, !"chain {k}"}}') for k, group in enumerate(groups)}
        texts = {}
        for group, scope in scopes.items():
            others = ", ".join(other for other in scopes.values() if other != scope)
            texts[group] = f", !alias.scope {self._node(f'!{{{scope}}}')}" + (
                f", !noalias {self._node(f'!{{{others}}}')}" if others else ""
            )
        return {chain: texts.get(sets.find(chain), "") for chain in chains}

    @cached_property
    def text(self) -> str:
        """Once all its functions are written."""
        declarations, functions = dict(self.declarations), list(self.functions)
        if declarations.pop("prong_ratio", None):
            functions.append(ratio.definition(Code(self.target, declarations)))
        functions += elementary.definitions(self.target, declarations, "".join(functions))
        metadata = [f"!{number} = {text}" for number, text in enumerate(self._metadata)]
        return "\n\n".join([*functions, "\n".join(declarations.values()), "\n".join(metadata)]) + "\n"


def to_word(code: Code, value: Value) -> Value:
    if value.scalar is None or value.scalar.is_float:
        return value if value.scalar is None else resize_float(code, value, F64)
    return resize(code, value, I64)


def read_word(code: Code, record: Value, position: int, scalar: Scalar | None) -> Value:
    word = code.word(record, position, scalar and (F64 if scalar.is_float else I64))
    if scalar is None or scalar.is_float:
        return word if scalar is None else resize_float(code, word, scalar)
    return code.binary("icmp ne", word, 0) if scalar is BOOL else resize(code, word, scalar)
