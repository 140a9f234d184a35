"""How compiled code is called: `i32 prong_entry(ptr frame)`.

The frame is an array of 64-bit words: the header below, the parameters, the results, and the values of a failed check.
Narrow integers are widened and every float is a double there.
"""

ENTRY = "prong_entry"
FAILURE, ARENA, HEAPS, THREADS, NEW_RESULT, RECURSION_LIMIT, HEADER_WORDS = range(7)
SITE_BITS = 20  # FAILURE is 0, or has a check's number in these low bits, or is negative for an exception of Python's
HEAP_BYTES = 128  # of each thread's record at HEAPS: cache lines are fetched in pairs, and no two threads share one
SWEEPER = "prong_sweeper"  # the symbol of the count of bytes that `runtime/sweeper.py` may give back

PINNED_BYTES = 8 << 20  # that a session on the GPU lends to compiled code, for its transfers
