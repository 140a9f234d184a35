"""A refusal names what is not supported, and what to do instead."""

from ..table import Calls

SAMPLES = [
    Calls("np.fft.fft(a, out=a)", refused="the argument `out` of `np.fft.fft` is not supported"),
    Calls("np.array_equiv(a, a)", refused="`np.array_equiv` is not supported in compiled code call it outside"),
    Calls(
        "np.zeros(3, like=a)", refused="the argument `like` of `np.zeros` is not supported it takes `shape`, `dtype`"
    ),
    Calls(
        "np.linspace(0, 1, end_point=False)",
        refused="`end_point` of `np.linspace` is not supported did you mean `endpoint`",
    ),
    Calls("np.broadcast_to(a, a.shape, True)", refused="the argument `subok` of `np.broadcast_to`"),
    Calls("np.tile(a)", refused="missing a required argument: 'reps'"),
    Calls("np.pad(a, 1, 'mirror')", refused="`mode` can only be 'constant' or"),
]
