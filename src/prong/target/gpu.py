"""The GPU that choices are made for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gpu:
    """Round figures for an H100, none of them measured. Times are in cycles.

    The real device is not asked: the order of a sum follows these, and `explain` must work without one.
    """

    multiprocessors: int = 132
    threads_of_each: int = 2048
    issue_width: int = 4  # instructions that a multiprocessor starts in a cycle, each for a warp
    line_bytes: int = 128  # it serves one line of an access in a cycle
    shared_bytes: int = 24 << 10  # for a block, so that they do not limit how many are resident
    instruction_latency: int = 4
    shuffle_latency: int = 25
    barrier_latency: int = 40
    load_latency: int = 500
    loads_in_flight: int = 4  # of one thread
    launch_latency: int = 4000
    cache_speedup: float = 2.0  # the bandwidth of L2 over that of memory

    @property
    def resident_threads(self) -> int:
        return self.multiprocessors * self.threads_of_each
