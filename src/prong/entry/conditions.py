"""The part of `admit` that needs the IR. It is written once for a variant, so that its entries need only the text.

It reads the parameters from the frame, tests the assumptions, and puts the arena's size in the frame.
"""

from prong.analysis.intervals import static_interval
from prong.backends.cpu import arithmetic
from prong.backends.cpu.emitter import scalar_of
from prong.backends.cpu.module import ARENA, HEADER_WORDS, THREADS, from_word, word_type
from prong.backends.cpu.text import Value, constant
from prong.entry.brevity import is_brief
from prong.entry.writer import FRAME, Tables, Writer
from prong.ir.function import Function
from prong.ir.nodes import Const, Node, operands_first
from prong.ir.types import I32, I64
from prong.variant import Conditions

CONDITIONS = "@conditions(ptr %frame)"
_ADMITTED, _ADMITTED_AND_BRIEF = constant(1, I32), constant(2, I32)


def conditions_of(function: Function) -> Conditions:
    code, brief = Writer(Tables([], 0, 0)), is_brief(function)
    used = set(operands_first([*function.assumptions, function.arena_bytes, brief]))
    known: dict[Node, Value] = {}
    for word, param in [*enumerate(function.params, HEADER_WORDS), (THREADS, function.threads)]:
        if param is not None and param in used:
            known[param] = from_word(code, code.word(FRAME, word, word_type(scalar_of(param))), scalar_of(param))
    code.require(code.all_of([_evaluate(code, known, assumption) for assumption in function.assumptions]))
    code.set_word(FRAME, ARENA, _evaluate(code, known, function.arena_bytes))
    verdict = code.select(_evaluate(code, known, brief), _ADMITTED_AND_BRIEF, _ADMITTED)
    return Conditions(code.text(CONDITIONS, verdict), tuple(code.tables.declarations.items()))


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
