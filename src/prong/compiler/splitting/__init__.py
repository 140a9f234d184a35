"""Split a function that cannot be compiled whole into a *residual*, which Python runs, and *pieces* that it calls.

    def kernel(u, steps):                    def kernel(u, steps):                  the residual
        for step in range(steps):                for step in range(steps):
            v = signal.detrend(u)                    v = signal.detrend(u)
            u += 0.1 * v                             if piece(u, v) is Declined:
            u /= np.abs(u).max()                         u += 0.1 * v
                                                         u /= np.abs(u).max()

A piece is compiled when it is first reached, for the types that arrive. It may decline, having changed nothing, and the
residual then runs the same statements itself, with smaller pieces in them. So a wrong guess here costs only time.

`prediction` guesses which statements need the interpreter and which are worth a piece. `liveness` says which names
cross. `residual` rewrites the function, `pieces` cuts out each piece with the code that calls it, and `syntax` has
their tools.
"""
