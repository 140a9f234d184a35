"""A C function round a compiled one. It needs no GIL: the frame, the arena and the heap are its own.

double callback(double x) {               it goes into the module of `prong_entry`, which LLVM inlines
    frame = {header, x}
    if (conditions(frame) && !prong_entry(frame)) return frame.result
    Python raises the frame's failure; return NaN
}
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from prong.abi import results
from prong.abi.c_signatures import ARRAY, NUMBER, POINTER, STARRED, Signature
from prong.abi.frame import ARENA, ENTRY, FAILURE, HEADER_WORDS, HEAP_BYTES, HEAPS, THREADS
from prong.compiler.codegen.common import scalar_of
from prong.compiler.codegen.cpu.module import FRAME, Module, read_word, to_word
from prong.compiler.codegen.entry.conditions import CONDITIONS, conditions_of
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Value, constant
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import TRUE, Var
from prong.compiler.ir.types import BOOL, F64, I32, I64, SCALAR_OF_DTYPE, U8, U64, Scalar
from prong.target.description import CACHE_LINE

NAME, ON_FAILURE = "prong_callback", "prong_on_failure"  # the second is a Python function of the frame's address
POINTER_EXTENT = 2**40  # that of the array that a bare pointer becomes
WRONG_SIZE, NO_MEMORY, WRONG_RESULT = 1, 2, 3  # in place of ARENA, for a failure that is no check's
_ARENA_ON_THE_STACK = 2**13
_NULL = Value("null", None)


def module_text(
    module: Module,
    function: Function,
    signature: Signature,
    count: int,
    parameters: Sequence[Any],
    limit: int,
    recipe: results.Recipe,
) -> tuple[str, dict[str, str]]:
    """With all that it declares. `count` is the number of the function's arguments.

    Each of `parameters` is a position among their raw values, or else a tuple of the value itself.
    """
    conditions = conditions_of(function, TRUE, module.target)
    module.declarations.update(conditions.declarations)
    writer = _Writer(module, signature, count)
    words = module.values_word + max((len(site.types) for site in module.failures), default=0)
    writer.fill_frame(words, parameters, limit)
    writer.run(
        any(name.startswith("prong_heap") for part in module.with_kernels for name in part.declarations),
        function,
        recipe,
    )
    module.declarations[ON_FAILURE] = f"@{ON_FAILURE} = external global i8"
    module.functions += [conditions.text.replace("define ", "define internal ", 1), writer.text()]
    vars(module).pop("text", None)
    return module.text, module.declarations


class _Writer:
    def __init__(self, module: Module, signature: Signature, count: int) -> None:
        self._code, self._module, self._signature = module.new_code(), module, signature
        self._header: list[str] = []
        self._fits = [constant(True, BOOL)]
        self._raw = list(self._raw_values(count))
        self._type = None if signature.result is None else _in_c(SCALAR_OF_DTYPE[signature.result])
        self._result_at = self._parameter(None) if signature.gives_status and self._type else None

    def _parameter(self, type_: Scalar | None) -> Value:
        self._header.append(str(value := Value(f"%parameter{len(self._header)}", type_)))
        return value

    def _raw_values(self, count: int) -> Iterator[Value]:
        code = self._code
        for form, dtype, extent in self._signature.parameters:
            type_ = _in_c(SCALAR_OF_DTYPE[dtype])
            if form == NUMBER:
                yield self._parameter(type_)
            elif form == STARRED:
                given, numbers = self._parameter(I32), self._parameter(None)
                self._fits.append(fits := code.binary("icmp eq", given, count))
                for k in range(count):  # never past the end
                    yield code.load(code.select(fits, code.offset(numbers, k * type_.size), code.spare), type_)
            else:
                assert form in (ARRAY, POINTER)
                yield self._parameter(None)
                yield (length := self._parameter(I64) if form == ARRAY else constant(POINTER_EXTENT))
                yield constant(type_.size)
                self._fits.append(code.binary("icmp sge" if extent is None else "icmp eq", length, extent or 0))

    def fill_frame(self, words: int, parameters: Sequence[Any], limit: int) -> None:
        code = self._code
        code.prologue.append(f"  {FRAME.text} = alloca i64, i32 {words}")
        header = [constant(1 if word == THREADS else 0) for word in range(HEADER_WORDS - 1)]
        fixed = {k: own[0] for k, own in enumerate(parameters) if isinstance(own, tuple)}
        passed = [
            constant(fixed[k], F64 if isinstance(fixed[k], float) else I64)
            if k in fixed
            else to_word(code, self._raw[own])
            for k, own in enumerate(parameters)
        ]
        code.set_words(FRAME, [*header, constant(limit), *passed])

    def run(self, uses_heap: bool, function: Function, recipe: results.Recipe) -> None:
        code = self._code
        is_admitted = code.binary("icmp ne", code.let(f"call i32 {CONDITIONS} alwaysinline", I32), 0)
        for fits in self._fits:
            is_admitted = code.binary("and", is_admitted, fits)
        code.branch(code.binary("xor", is_admitted, 1), lambda: self._fail_with(WRONG_SIZE), is_rare=True)
        size = code.word(FRAME, ARENA)
        is_large = code.binary("icmp ugt", size, _ARENA_ON_THE_STACK)
        small = code.at_entry(f"alloca [{_ARENA_ON_THE_STACK} x i8], align {CACHE_LINE}", None)
        (arena,) = code.branch(is_large, lambda: [self._new_arena(size)], lambda: [small])
        code.set_word(FRAME, ARENA, arena)
        heap = code.record([constant(0)] * (HEAP_BYTES // 8 * uses_heap))
        code.set_word(FRAME, HEAPS, heap if uses_heap else _NULL)

        def clean_up() -> None:
            code.branch(is_large, lambda: code.do(code.call_text("prong_free_block", [arena], "void")))
            if uses_heap:
                code.do(code.call_text("prong_heap_reset", [heap, constant(1), constant(0)], "void"))

        def fail() -> None:
            self._report()  # first, since its message may be on the heap
            clean_up()
            self._leave()

        status = code.let(f"call i32 @{ENTRY}({FRAME}) alwaysinline", I32)
        code.branch(code.binary("icmp ne", status, 0), fail, is_rare=True)
        clean_up()
        self._result = self._converted(function, recipe) if self._type else None

    def _new_arena(self, size: Value) -> Value:
        code = self._code
        block = code.call("prong_new_block", [size], None)
        code.branch(code.binary("icmp eq", code.convert("ptrtoint", block, I64), 0), lambda: self._fail_with(NO_MEMORY))
        return block

    def _fail_with(self, cause: int) -> None:
        self._code.set_word(FRAME, ARENA, constant(cause))
        self._report()
        self._leave()

    def _report(self) -> None:
        """Python's exception stays set where the caller gets a status. Otherwise nobody could catch it."""
        code, kept = self._code, self._code.record([constant(0)] * (FAILURE + 1))
        code.call("prong_call_python", [kept, Value(f"@{ON_FAILURE}", None), FRAME], I32)
        gil = code.call("PyGILState_Ensure", [], I32)
        code.do(code.call_text("prong_raise_kept", [kept], "void"))
        if not self._signature.gives_status:
            code.do(code.call_text("PyErr_WriteUnraisable", [_NULL], "void"))
        code.do(code.call_text("PyGILState_Release", [gil], "void"))

    def _leave(self) -> None:
        type_ = I32 if self._signature.gives_status or self._type is None else self._type
        self._code.do(f"ret {self._returned(constant(math.nan if type_.is_float else 0, type_))}")
        self._code.begin(self._code.name("unreached"))

    def _returned(self, value: Value) -> Value:
        """A narrow integer fills 32 bits, as macOS wants."""
        return arithmetic.resize(self._code, value, I32) if value.scalar and value.scalar.size < 4 else value

    def _converted(self, function: Function, recipe: results.Recipe) -> Value:
        code, first = self._code, self._module.values_word - len(function.returns)
        if isinstance(recipe, results.OneOf):
            (flag, first_case), *others = recipe.cases
            rest = results.OneOf(tuple(others)) if others else first_case
            arms = (lambda own=own: [self._converted(function, own)] for own in (first_case, rest))
            return code.branch(read_word(code, FRAME, first + flag, BOOL), *arms)[0]  # type: ignore[arg-type]
        assert self._type and self._signature.result
        if not (isinstance(recipe, results.Scalar) and self._signature.can_return(recipe)):
            self._fail_with(WRONG_RESULT)
            return constant(0, self._type)
        (slot,) = recipe.slots
        source = U64 if recipe.is_unsigned else scalar_of(function.returns[slot])
        assert source is not None
        value, wanted = read_word(code, FRAME, first + slot, source), SCALAR_OF_DTYPE[self._signature.result]
        if wanted is BOOL:
            return arithmetic.resize(code, code.binary("icmp ne", value, 0), U8)
        return value if source is wanted else arithmetic.operation(code, Var(source).cast(wanted), [value])

    def text(self) -> str:
        if self._result_at and self._result:
            self._code.do(f"store {self._result}, {self._result_at}")
        is_status = self._signature.gives_status or self._result is None
        result = constant(1, I32) if is_status or self._result is None else self._returned(self._result)
        return self._code.function(f"{result.type} @{NAME}({', '.join(self._header)}) nounwind", result)


def _in_c(type_: Scalar) -> Scalar:
    return U8 if type_ is BOOL else type_
