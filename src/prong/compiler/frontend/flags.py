"""The hidden locals by which `break`, `continue` and `return` skip what follows them."""

SKIP = "$skip"  # the rest of this iteration, or of the function, does not run
BREAK = "$break"  # nor does the rest of the innermost loop
RETURN, RESULT = "$return", "$result"
RAISED, RAISED_VALUES = "$raised", "$raised_values"  # inside a `try`: the code of the check that has failed, or 0
