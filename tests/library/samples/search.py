"""Searching, sorting and selecting."""

from ..table import REAL, Calls

SAMPLES = [
    Calls(
        """
        np.where(m, a, b)
        np.roll(a, n, AXIS)
        """
    ),
    Calls(
        """
        np.clip(a, 1, 2)
        a.clip(b, c)
        np.round(a, 1)
        np.around(a)
        a.round()
        """,
        dtypes=REAL,
    ),
]
