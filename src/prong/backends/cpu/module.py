"""What the functions of one LLVM module share, and how the entry point is called.

The entry point is `i32 @prong_entry(ptr frame)`. The frame is an array of 64-bit words: the header below, the
parameters, the results, and the values of a failed check. Narrow integers are widened and float32 is a double there.
"""

import itertools
from dataclasses import dataclass, field

from prong.analysis.buffers import UnionFind
from prong.backends.cpu import elementary, ratio
from prong.backends.cpu.arithmetic import resize
from prong.backends.cpu.text import Code, Value
from prong.errors import Span
from prong.ir.statements import Block, Failure, If, Loop, walk
from prong.ir.types import BOOL, F32, F64, I64, MemType, Scalar

ENTRY = "prong_entry"
FRAME = Value("%frame", None)
FAILURE, ARENA, HEAPS, THREADS, NEW_RESULT, RECURSION_LIMIT, HEADER_WORDS = range(7)


@dataclass(frozen=True)
class FailureSite:
    failure: Failure
    span: Span
    types: tuple[Scalar, ...]


@dataclass
class Module:
    float_flags: str
    values_word: int  # where a failed check's values go
    has_callees: bool = False
    functions: list[str] = field(default_factory=list)
    declarations: dict[str, str] = field(default_factory=dict)
    failures: list[FailureSite] = field(default_factory=list)  # the frame names one by its position, counted from 1
    result_elements: list[tuple[Scalar, int]] = field(default_factory=list)  # of each result array, with its rank
    cuda: str | None = None  # the source of its kernels, if it needs a GPU
    kernel_names: list[str] = field(default_factory=list)
    _metadata: list[str] = field(default_factory=lambda: ['!{!"branch_weights", i32 1, i32 100000}'])
    _workers: "itertools.count[int]" = field(default_factory=itertools.count)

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
        scopes = {
            group: self._node(f'distinct !{{SELF, {domain}, !"chain {getattr(group, "chain", "")}"}}')
            for group in groups
        }
        texts = {}
        for group, scope in scopes.items():
            others = ", ".join(other for other in scopes.values() if other != scope)
            texts[group] = f", !alias.scope {self._node(f'!{{{scope}}}')}" + (
                f", !noalias {self._node(f'!{{{others}}}')}" if others else ""
            )
        return {chain: texts.get(sets.find(chain), "") for chain in chains}

    def text(self) -> str:
        declarations, functions = dict(self.declarations), list(self.functions)
        if declarations.pop("prong_ratio", None):
            declarations.update(ratio.DECLARATIONS)
            functions.append(ratio.DEFINITION)
        functions += elementary.definitions(declarations, "".join(functions))
        metadata = [f"!{number} = {text}" for number, text in enumerate(self._metadata)]
        return "\n\n".join([*functions, "\n".join(declarations.values()), "\n".join(metadata)]) + "\n"


def exchanged_chains(block: Block) -> UnionFind[object]:
    """Joins the chains whose tokens change places in a branch or a loop."""
    sets: UnionFind[object] = UnionFind()
    for statement in walk(block):
        pairs = [(m.if_true, m.if_false) for m in statement.merges] if isinstance(statement, If) else []
        pairs += [(c.param, c.next) for c in statement.carries] if isinstance(statement, Loop) else []
        for a, b in pairs:
            if isinstance(a.type, MemType):
                sets.union(a.type, b.type)
    return sets


def word_type(scalar: Scalar | None) -> Scalar | None:
    return scalar and (F64 if scalar.is_float else I64)


def to_word(code: Code, value: Value) -> Value:
    if value.scalar is None or value.scalar.is_float:
        return code.convert("fpext", value, F64) if value.scalar is F32 else value
    return resize(code, value, I64)


def from_word(code: Code, word: Value, scalar: Scalar | None) -> Value:
    if scalar is None or scalar.is_float:
        return code.convert("fptrunc", word, F32) if scalar is F32 else word
    return code.binary("icmp ne", word, 0) if scalar is BOOL else resize(code, word, scalar)
