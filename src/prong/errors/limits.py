"""How large a program Prong compiles. Beyond these it refuses, where it would otherwise run for hours or crash.

docs/language.md states them. Each is well above what the benchmark programs need, which is given in brackets.
"""

# For one compilation. What the front end goes over again, as it does a loop whose types change, counts again.
MOST_OPERATIONS = 100_000  # expressions and statements, after inlining and unrolling (9,000)
MOST_INLINED_CALLS = 5_000  # those of NumPy functions that are written in Python too (280)
MOST_UNROLLED_ITERATIONS = 5_000  # of loops over tuples, and of comprehensions
MOST_ATTEMPTS = 400  # of the front end, each of which learns where an array or an object must be

DEEPEST_CALLS = 60  # (7)
DEEPEST_LOOPS = 14  # finding reductions takes twice as long for each level (7)
DEEPEST_SYNTAX = 1_000  # expressions and branches inside each other; the compiler's walks are recursive

LARGEST_TUPLE = 20_000  # items, those of the tuples inside it included
DEEPEST_TUPLE = 100
LONGEST_SEQUENCE = 256  # items of one tuple or list in an argument or a global, which the two above bound as well
MOST_AXES = 64  # as in NumPy
LARGEST_CONSTANT = 1_000_000  # bits of an int, or characters of a string, that is computed while compiling
MOST_RECURSIVE_FORMS = 32  # of the arguments of one recursive function

MOST_UNROLLED_COST = 20_000  # for a schedule's `unroll`, in `flat_cost`: some seconds of compilation
