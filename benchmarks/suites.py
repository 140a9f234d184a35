"""The suites. Each gives the names of its rows, and measures one row: a run for each of its columns."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks import call_cost, compile_time
from benchmarks.catalog import ROUNDS, TWIN, has_jax_port, program_names
from benchmarks.measure import Plan, compare
from benchmarks.resize import FACTORS, RESIZERS

PEERS = ["fast", "numpy", "numba", "jax", TWIN]


class Suite(NamedTuple):
    names: list[str]
    measure: Callable
    peers: list[str]


def workload(name, compilers, rounds, size):
    compilers = [compiler for compiler in compilers if compiler != "jax" or has_jax_port(name)]
    return compare(name, compilers, Plan("programs", size, rounds, interpreter_seconds=1, counts_work=True))


def against_twins(folder):
    def measure(name, compilers, rounds, size):
        return compare(name, compilers, Plan(folder, size, rounds))

    return Suite(program_names(folder), measure, [TWIN])


def further_program(name, compilers, rounds, size):
    return compare(name, compilers, Plan("more", size, rounds, interpreter_seconds=5))


def application(name, compilers, rounds, size):
    return compare(name, compilers, Plan("applications", size, rounds))


def scaled_workload(name, compilers, rounds, size):
    program, factor = name.split()
    if factor == "tenfold":
        rounds = min(rounds, 2)
    return compare(
        program, compilers, Plan("programs", factor if size == "bench" else size, rounds, weighs_memory=True)
    )


def compilation(kind, compilers, rounds, size):
    return compile_time.compare(kind, (100, 1000) if size == "bench" else (4, 40))


def call(kind, compilers, rounds, size):
    return call_cost.compare(kind, compilers, rounds)


SUITES = {
    "workloads": Suite(program_names(), workload, PEERS),
    **{folder: against_twins(folder) for folder in ("harder", *ROUNDS)},
    "more": Suite(program_names("more"), further_program, ["numpy", "numba"]),
    "applications": Suite(program_names("applications"), application, ["numpy"]),
    "scale": Suite([f"{name} {factor}" for factor in FACTORS for name in RESIZERS], scaled_workload, ["numpy"]),
    "compile": Suite(list(compile_time.KINDS), compilation, []),
    "call": Suite(list(call_cost.KINDS), call, ["numba"]),
}
