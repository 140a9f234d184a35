"""Check and time one program under several compilers.

Each compiler has a process of its own. All compile first, and then take short turns, so that the times which are
compared lie within seconds of each other. A figure is the best turn's median. A result counts only if it matches the
uncompiled program at the small size, and at the timed size the first of `REFERENCES` that ran.

A run is one of
    {"seconds": ..., "first": ..., "checked_against": compiler or None}, and what else the `Plan` asks for
    {"at_least": seconds}   the interpreter was stopped after this long
    {"failed": why}
"""

from contextlib import ExitStack
from dataclasses import dataclass

from benchmarks.catalog import TWIN, load_program
from benchmarks.contender import Contender, JaxContender, output_of
from benchmarks.process import PATIENCE_SECONDS, Apart, Failure, Overdue
from tests.conformance.oracle import difference

REFERENCES = ("numpy", TWIN, "numba")
BLIND_TO_SIZE = ("numpy", "numba")  # a new size compiles nothing for these, so their checked call is a turn too
SLOW_PEERS = ("numpy", "numba", "jax")
SLOW_PEER_SECONDS = 1.5  # once their turns' figures add up to this, they take no more


@dataclass(frozen=True)
class Plan:
    folder: str = "programs"
    size: str = "bench"
    rounds: int = 5
    interpreter_seconds: float = PATIENCE_SECONDS  # how long uncompiled loops may run
    weighs_memory: bool = False
    counts_work: bool = False


def compare(name, compilers, plan):
    """One program's row: a run for each compiler."""
    program = load_program(name, plan.folder)
    args = program.inputs("small")
    small_answer = output_of(program.kernel(*args), program.inputs("small"), args)
    patience = {"numpy": plan.interpreter_seconds} if program.STYLE == "loops" else {}
    row, remotes, reference = {}, {}, None
    with ExitStack() as stack:
        for compiler in sorted(compilers, key=lambda c: (*REFERENCES, c).index(c)):
            kind = JaxContender if compiler == "jax" else Contender
            remote = stack.enter_context(Apart(kind, compiler, name, plan.folder))
            try:
                run = {"first": _first_call(remote, small_answer)}
                run |= _full_call(remote, compiler, plan, patience.get(compiler))
                if "at_least" not in run:
                    output = remote.ask("output")
                    if reference:
                        _check(reference[1], output, f"differs from {reference[0]} at the {plan.size} size")
                    run["checked_against"] = reference and reference[0]
                    reference = reference or ((compiler, output) if compiler in REFERENCES else None)
                    remotes[compiler] = remote
                row[compiler] = run
            except Failure as failure:
                row[compiler] = {"failed": str(failure)}
        take_turns(remotes, row, plan.rounds)
    return {compiler: row[compiler] for compiler in compilers}


def take_turns(remotes, row, rounds):
    """Give each run in `row` the `seconds` of its best turn."""
    turns = {compiler: row[compiler].pop("turns", []) for compiler in remotes}
    for _ in range(rounds):
        for compiler, remote in remotes.items():
            if "failed" in row[compiler] or (compiler in SLOW_PEERS and sum(turns[compiler]) > SLOW_PEER_SECONDS):
                continue
            try:
                turns[compiler].append(remote.ask("turn"))
            except Failure as failure:
                row[compiler] = {"failed": str(failure)}
    for compiler, times in turns.items():
        if "failed" not in row[compiler]:
            row[compiler] |= {"seconds": min(times), "turns": times}


def _first_call(remote, answer):
    remote.ask("load", "small")
    seconds = remote.ask("call")
    _check(answer, remote.ask("output"), "wrong at the small size")
    return seconds


def _full_call(remote, compiler, plan, patience):
    remote.ask("load", plan.size)
    run = {}
    try:
        if plan.weighs_memory:
            seconds, run["peak_bytes"] = remote.ask("weighed_call")
        else:
            seconds = remote.ask("call", patience=patience or PATIENCE_SECONDS)
    except Overdue:
        if patience is None:
            raise
        return {"at_least": patience}
    if compiler == "prong" and plan.counts_work:
        run["work"] = remote.ask("work")
    return run | {"turns": [seconds] if compiler in BLIND_TO_SIZE else []}


def _check(want, got, complaint):
    if reason := difference(want, got, rounding=True):
        raise Failure(f"{complaint}: {reason}")
