"""Products and linear algebra."""

from ..table import Calls

SAMPLES = [
    Calls(
        """
        np.matmul(a, b.T)
        np.dot(a, v)
        a.dot(v)
        np.vdot(a, b)
        np.outer(v, w)
        """,
        ranks=(2, 1),
        rounding=True,
        inputs="plain empty",
    ),
]
