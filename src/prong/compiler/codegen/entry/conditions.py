"""The part of `admit` that needs the IR. It is written once for a variant, so that its entries need only the text.

It reads the parameters from the frame, tests the assumptions, and puts the arena's size in the frame.
"""

from prong.abi.artifact import Conditions
from prong.abi.frame import ARENA, HEADER_WORDS, THREADS
from prong.compiler.analysis.intervals import static_interval
from prong.compiler.codegen.common import scalar_of
from prong.compiler.codegen.cpu.module import read_word
from prong.compiler.codegen.entry.gil_policy import is_brief
from prong.compiler.codegen.entry.writer import FRAME, Tables, Writer
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Value, constant
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import Const, Node, operands_first
from prong.compiler.ir.types import I32, I64
from prong.target.description import Target

CONDITIONS = "@conditions(ptr %frame)"
_ADMITTED, _ADMITTED_AND_BRIEF = constant(1, I32), constant(2, I32)


def conditions_of(function: Function, is_within_size: Node, target: Target) -> Conditions:
    code, brief = Writer(Tables(target, [], 0, 0)), is_brief(function)
    tests = [*function.assumptions, is_within_size]
    used = set(operands_first([*tests, function.arena_bytes, brief]))
    known: dict[Node, Value] = {}
    for word, param in [*enumerate(function.params, HEADER_WORDS), (THREADS, function.threads)]:
        if param is not None and param in used:
            known[param] = read_word(code, FRAME, word, scalar_of(param))
    code.require(code.all_of([_evaluate(code, known, test) for test in tests]))
    code.set_word(FRAME, ARENA, _evaluate(code, known, function.arena_bytes))
    outcome = code.select(_evaluate(code, known, brief), _ADMITTED_AND_BRIEF, _ADMITTED)
    return Conditions(code.text(CONDITIONS, outcome), tuple(code.tables.declarations.items()))


def _evaluate(code: Writer, known: dict[Node, Value], root: Node) -> Value:
    """Python's evaluator does not wrap, so an overflow is left to it."""
    for node in operands_first([root], set(known)):
        if isinstance(node, Const):
            known[node] = constant(node.value, node.scalar)
            continue
        operands = [known[arg] for arg in node.args]
        if node.type is I64 and node.op in ("add", "sub", "mul") and max(map(abs, static_interval(node))) >= 2**62:
            code.require(code.negated(arithmetic.simple(code, f"{node.op}_overflows", I64, operands)))
        known[node] = arithmetic.operation(code, node, operands)
    return known[root]
