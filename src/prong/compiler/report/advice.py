"""What would free a loop, for each reason that the analyses give for keeping one serial."""

import re

# The first pattern that is found in the reason wins. Its groups fill the advice.
_ADVICE = (
    (r"may overlap others", "pass arrays that share no memory, and write each through one name at a time"),
    (
        r"writes (`.+?`) .* may read",
        "if iterations need not see each other's results, read {0} and write to another array",
    ),
    (r"writes (`.+?`) .* may write", "give each iteration its own part of {0}, indexed by the loop's variable"),
    (
        r"^(`.+?`) becomes another array",
        "if iterations need not see each other's results, make {0} inside the loop; "
        "if they are steps in time, only the work in each step can be shared",
    ),
    (
        r"needs (`.+?`|a value) from the one before",
        "compute {0} without its earlier value, or only accumulate into it (+, *, min, max) and read it afterwards",
    ),
    (r"accumulated in the written order", 'fp="reorder" lets it be accumulated in parts, with other last bits'),
    (r"left the arguments alone", "check the input in a loop of its own first, or write to a new array"),
    (r"left early", "without `break` or `return`, its iterations could be shared"),
    (r"trip count", "use `for` over a `range`, if the count can be known before the loop"),
)


def advice_for(reason: str) -> str | None:
    for pattern, advice in _ADVICE:
        if found := re.search(pattern, reason):
            return advice.format(*found.groups())
    return None
