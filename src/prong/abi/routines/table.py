"""The native routines that the IR's `native` intrinsic can call: where each one is, and its C signature.

A routine must be safe to call from several threads at once without the GIL, and must keep none of its pointers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

from prong.abi import heap, streams
from prong.abi.routines import (
    c_functions,
    call_outs,
    float_errors,
    numpy_linalg,
    numpy_random,
    numpy_sorts,
    scipy_lapack,
    ufunc_loops,
)

SYMBOL_PREFIX = "prong_native_"
NO_MEMORY = -1  # from a gufunc, which otherwise gives whether LAPACK failed


class Parameter(NamedTuple):
    """`kind` is a scalar type, `in` for a pointer that is only read, or `out` for one that may be written too.

    `&c64` and `&c128` pass a real operand as the address of a complex number.
    """

    kind: str
    name: str

    @property
    def is_pointer(self) -> bool:
        return self.kind in ("in", "out")

    @property
    def is_float(self) -> bool:
        return self.kind in ("f32", "f64") or self.is_complex

    @property
    def is_complex(self) -> bool:
        return self.kind.startswith("&")

    @property
    def fixed(self) -> int | None:
        """A number in place of the name is always passed, and is no operand of the call."""
        return int(self.name) if self.name.isdigit() else None


class Convention(Enum):
    """How a routine is called."""

    C = auto()
    OPENBLAS = auto()  # as C, while a slot of `blas.ll` is held
    SCIPY = auto()  # likewise, but one of the fewer slots for an OpenBLAS that has threads of its own
    GUFUNC = auto()  # by `prong_call_gufunc`, with a word for each parameter
    CPYTHON = auto()  # as C, but the GIL is its own business
    FOURIER = auto()  # likewise by `prong_call_fourier`; the address is that of a record of `ufunc_loops`
    PYTHON = auto()  # likewise by `prong_call_python`; the address is that of an object


@dataclass(frozen=True)
class Routine:
    locate: Callable[[], int] | str  # gives its address, when code that needs it is linked; or a symbol of OpenBLAS
    signature: str  # such as "i32 102, i32 n, out a"
    returns: str | None = None  # an integer type, or f64
    work: str = ""  # the parameters whose product, times `cycles`, is about what a call costs
    cycles: float = 1.0
    convention: Convention = Convention.C
    serial_work: int | None = None  # if it has threads of its own, the most `work` that it does without them
    may_fail: bool = False  # it may raise for the program, so it keeps its place as a check does

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(Parameter(*text.split()) for text in self.signature.split(","))

    @cached_property
    def operands(self) -> tuple[Parameter, ...]:
        """The parameters that a call supplies."""
        return tuple(parameter for parameter in self.parameters if parameter.fixed is None)


# Matrices are column-major, which is 102. LAPACKE then passes them straight on, and returns LAPACK's `info`. Its plain
# routines allocate the workspace that LAPACK asks for, as NumPy does; those that end in `_work` allocate nothing.
_LAPACK = [
    ("dgetrf_work zgetrf_work", "i32 m, i32 n, out a, i32 lda, out pivots", "m n n"),
    ("dlaswp_work zlaswp_work", "i32 n, out a, i32 lda, i32 first, i32 last, in pivots, i32 1", "n last"),
    ("dpotrf_work zpotrf_work", "i8 triangle, i32 n, out a, i32 lda", "n n n"),
    # The library calls none of the rest, but text IR may.
    ("dgeqrf zgeqrf", "i32 m, i32 n, out a, i32 lda, out tau", "m n n"),
    ("dorgqr zungqr", "i32 m, i32 n, i32 k, out a, i32 lda, in tau", "m n k"),
    ("dgeqrt3_work zgeqrt3_work", "i32 m, i32 n, out a, i32 lda, out t, i32 ldt", "m n n"),
    (
        "dlarfb_work zlarfb_work",
        "i8 side, i8 form, i8 direction, i8 storage, i32 m, i32 n, i32 k, in v, i32 ldv, in t, i32 ldt, "
        "out c, i32 ldc, out work, i32 ldwork",
        "m n k",
    ),
    ("dlarft_work", "i8 direction, i8 storage, i32 n, i32 k, in v, i32 ldv, in tau, out t, i32 ldt", "n k k"),
    ("dstedc", "i8 job, i32 n, out d, out e, out z, i32 ldz", "n n n"),
    ("dbdsdc", "i8 triangle, i8 job, i32 n, out d, out e, out u, i32 ldu, out vt, i32 ldvt, i64 0, i64 0", "n n n"),
    ("dsyevd zheevd", "i8 job, i8 triangle, i32 n, out a, i32 lda, out w", "n n n"),
    ("dgeev", "i8 left, i8 right, i32 n, out a, i32 lda, out wr, out wi, out vl, i32 ldvl, out vr, i32 ldvr", "n n n"),
    ("zgeev", "i8 left, i8 right, i32 n, out a, i32 lda, out w, out vl, i32 ldvl, out vr, i32 ldvr", "n n n"),
    ("dgesdd zgesdd", "i8 job, i32 m, i32 n, out a, i32 lda, out s, out u, i32 ldu, out vt, i32 ldvt", "m n n"),
    ("dgelsd zgelsd", "i32 m, i32 n, i32 k, out a, i32 lda, out b, i32 ldb, out s, f64 rcond, out rank", "m n n"),
]
_BLAS = [
    (
        "sgemm dgemm cgemm zgemm",
        "i32 a_form, i32 b_form, i32 m, i32 n, i32 k, {0} alpha, in a, i32 lda, in b, i32 ldb, "
        "{0} beta, out c, i32 ldc",
        "m n k",
    ),
    (
        "dtrsm ztrsm",
        "i32 side, i32 triangle, i32 form, i32 diagonal, i32 m, i32 n, {0} alpha, in a, i32 lda, out b, i32 ldb",
        "m m n",
    ),
    (
        "ssyrk dsyrk",
        "i32 triangle, i32 form, i32 n, i32 k, {0} alpha, in a, i32 lda, {0} beta, out c, i32 ldc",
        "n n k",
    ),
    ("dgemv", "i32 form, i32 m, i32 n, {0} alpha, in a, i32 lda, in x, i32 step, {0} beta, out y, i32 1", "m n"),
    ("dsymv", "i32 triangle, i32 n, {0} alpha, in a, i32 lda, in x, i32 step, {0} beta, out y, i32 1", "n n"),
]
_FACTORS = {"s": "f32", "d": "f64", "c": "&c64", "z": "&c128"}
_LAPACK_CYCLES, _BLAS_CYCLES = 10, 0.5  # as for a small matrix: a large one is worth a thread by any estimate


def _of_openblas(symbol: str, signature: str, returns: str | None, work: str = "", cycles: float = 1.0) -> Routine:
    return Routine(f"scipy_{symbol}", signature, returns, work, cycles, Convention.OPENBLAS)


def _algebra() -> Iterator[tuple[str, Routine]]:
    for names, signature, work in _LAPACK:
        for name in names.split():
            routine = _of_openblas(f"LAPACKE_{name}", f"i32 102, {signature}", "i32", work, _LAPACK_CYCLES)
            yield name.removesuffix("_work"), routine
    for names, signature, work in _BLAS:
        for name in names.split():
            parameters = f"i32 102, {signature.format(_FACTORS[name[0]])}"
            yield name, _of_openblas(f"cblas_{name}", parameters, None, work, _BLAS_CYCLES)


def _gufuncs() -> Iterator[tuple[str, Routine]]:
    """Each runs on one matrix. Its operands are the arrays, the dimensions, and the strides of each array in turn."""
    for name, gufunc in numpy_linalg.GUFUNCS.items():
        inputs, count = gufunc.real.index("->"), len(gufunc.operands)
        arrays = ["out array" if k >= inputs or gufunc.writes_input else "in array" for k in range(count)]
        dimensions = ["i64 1", *(f"i64 {dimension}" for dimension in gufunc.dimensions)]
        steps = ["i64 0"] * count + ["i64 stride"] * sum(map(len, gufunc.operands))
        positions = [f"i64 {3 + words}" for words in (inputs, count, count + len(dimensions))]
        signature = ", ".join(positions + arrays + dimensions + steps)
        serial_work = gufunc.largest_serial**3
        for letter, types in (("d", gufunc.real), ("z", gufunc.complex)):
            locate = partial(numpy_linalg.address_of, name, types)
            routine = Routine(locate, signature, "i32", gufunc.work, _LAPACK_CYCLES, Convention.GUFUNC, serial_work)
            yield f"numpy_{letter}{name}", routine


def _of_scipy() -> Iterator[tuple[str, Routine]]:
    for (name, driver), letter in product(scipy_lapack.DRIVERS.items(), "sdcz"):
        if letter in "sd" or driver.complex_name is not None:
            symbol = letter + (name if letter in "sd" else driver.complex_name or name)
            locate, signature = (
                partial(scipy_lapack.address_of, symbol),
                scipy_lapack.signature_of(driver, letter in "cz"),
            )
            serial_work = driver.largest_serial and driver.largest_serial**3
            routine = Routine(locate, signature, None, "cost", _LAPACK_CYCLES, Convention.SCIPY, serial_work)
            yield f"scipy_{letter}{name}", routine


def _fourier_loops() -> Iterator[tuple[str, Routine]]:
    """Each transforms some lines, whose lengths are n before and m after."""
    signature = "in a, in factor, out b, i64 lines, i64 n, i64 m, i64 a_line, i64 0, i64 b_line, i64 a_step, i64 b_step"
    for name, loops in ufunc_loops.FOURIER_LOOPS.items():
        for types in loops:
            locate = partial(ufunc_loops.record_of, f"{ufunc_loops.POCKETFFT}.{name}", types)
            yield f"numpy_{name}_{types[1]}", Routine(locate, signature, "i32", "lines m", 10, Convention.FOURIER)


ROUTINES: dict[str, Routine] = {
    **dict(_algebra()),
    **dict(_gufuncs()),
    **dict(_of_scipy()),
    **dict(_fourier_loops()),
    "dlarfg": _of_openblas("LAPACKE_dlarfg_work", "i32 n, out alpha, out x, i32 1, out tau", "i32", "n"),
    "dlalsd": _of_openblas(  # Fortran's own, whose last argument is the length of its string
        "dlalsd_",
        "in triangle, in leaf, in n, in count, out d, out e, out b, in ldb, in rcond, out rank, out work, out iwork, "
        "out info, i64 1",
        None,
    ),
}

for _job, _pointers in (("sort", "out data"), ("argsort", "in data, out order")):
    for _kind, _dtype in product(numpy_sorts.KINDS, numpy_sorts.DTYPES):
        _locate = partial(numpy_sorts.address_of, _job, _kind, _dtype)
        ROUTINES[f"{_job}_{_kind}_{_dtype}"] = Routine(_locate, f"{_pointers}, i64 n, i64 0", "i32", "n", 20)
for _job, _pointers in (("partition", "out data, i64 0"), ("argpartition", "in data, out order")):
    _signature = f"{_pointers}, in kth, i64 count, i64 rows, i64 length, i64 dtype"
    ROUTINES[_job] = Routine(partial(id, numpy_sorts.partition), _signature, "i32", "rows length", 5, Convention.PYTHON)
_words = ", ".join(f"i64 name{k}" for k in range(float_errors.NAME_WORDS))
for _name, _function, _signature in (
    ("handle_float_errors", float_errors.handle, f"out turn, in handler, i64 modes, i64 flags, {_words}"),
    ("set_error_modes", float_errors.set_modes, "out turn, i64 modes"),
    ("pass_out", call_outs.pass_out, "out turn, in data, i64 size"),
    ("call_out", call_outs.run, "out turn, in statement"),
    ("take_object", call_outs.take_object, "out turn, out place, i64 heap, i64 roots"),
    ("take_spare_normal", streams.take_spare_normal, "out turn, out heap, i64 owner"),
    ("commit_pages", heap.commit, "out heap, i64 pages"),
    ("take_size", call_outs.take_size, "out turn, out words"),
    ("take_bytes", call_outs.take_bytes, "out turn, out data, i64 size"),
):
    ROUTINES[_name] = Routine(partial(id, _function), _signature, "i32", convention=Convention.PYTHON, may_fail=True)
for _name, (_signature, _gives) in c_functions.C_LIBRARY.items():
    ROUTINES[_name] = Routine(partial(c_functions.in_c_library, _name), _signature, _gives, cycles=20)
for _name, (_signature, _gives) in c_functions.CPYTHON.items():
    ROUTINES[_name] = Routine(partial(c_functions.in_cpython, _name), _signature, _gives, "", 50, Convention.CPYTHON)
for _name, (_signature, _gives) in numpy_random.SIGNATURES.items():
    _work = "count" if _name.endswith("_fill") else ""
    ROUTINES[f"random_{_name}"] = Routine(partial(numpy_random.address_of, _name), _signature, _gives, _work, 12)
ROUTINES["hash_bytes"] = Routine(partial(c_functions.in_cpython, c_functions.HASH_BYTES), "in data, i64 size", "i64")
