"""Plain NumPy, which is also the reference for the tests."""


def diffuse(plate, steps):
    """The temperatures after so many steps. Those of the edges stay as they are."""
    u, v = plate.copy(), plate.copy()
    for _ in range(steps):
        v[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u, v = v, u
    return u
