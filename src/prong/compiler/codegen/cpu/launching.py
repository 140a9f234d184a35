"""Hand parallel forks to the pool: one job, and so one barrier, for a run of forks that need none between them."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from prong.abi.frame import THREADS
from prong.compiler.codegen.cpu.module import FRAME, WORKER, Module
from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.queries import may_fail, walk
from prong.compiler.ir.types import BOOL, I32, I64

BEGIN, END, THREAD = Value("%begin", I64), Value("%end", I64), Value("%thread", I64)
WORDS = Value("%words", None)


class Launch(NamedTuple):
    fork: Fork
    worker: str
    words: Value  # what the worker needs of the caller's values
    iterations: Value
    grain: Value


def launch(code: Code, module: Module, launches: Sequence[Launch]) -> None:
    fork, worker, words, count, grain = launches[0] if len(launches) == 1 else _together(code, module, launches)
    threads = code.word(FRAME, THREADS)
    forwards = constant(any(map(may_fail, walk(fork.body))), BOOL)
    arguments = [Value(f"@{worker}", None), words, count, grain, threads, FRAME, forwards]
    code.pass_on_failure(code.call("prong_parallel", arguments, I32))


def _together(code: Code, module: Module, launches: Sequence[Launch]) -> Launch:
    """Each piece of the job runs the same share of every fork, so a thread stays with its part of the data."""
    counts = [code.extreme("max", own.iterations, constant(0)) for own in launches]
    grains = (code.extreme("max", own.grain, constant(1)) for own in launches)
    pieces = [code.binary("udiv", count, grain) for count, grain in zip(counts, grains, strict=True)]
    shares = reduce(partial(code.extreme, "max"), pieces, constant(1))
    passed = [shares, *(value for own, count in zip(launches, counts, strict=True) for value in (own.words, count))]
    words = code.record(passed)

    body, name = module.new_code(), module.worker_name()
    total = body.load(WORDS, I64)
    for position, own in enumerate(launches):
        own_words, count = body.word(WORDS, 2 * position + 1, None), body.word(WORDS, 2 * position + 2)
        each, left = body.binary("udiv", count, total), body.binary("urem", count, total)
        ends = [body.binary("add", body.binary("mul", k, each), body.extreme("min", k, left)) for k in (BEGIN, END)]
        status = body.let(f"call i32 @{own.worker}({own_words}, {ends[0]}, {ends[1]}, {THREAD})", I32)
        body.pass_on_failure(status)
    module.functions.append(body.function(f"internal i32 @{name}{WORKER}"))
    return Launch(launches[0].fork, name, words, shares, constant(1))
