"""Strings, formats and `print`."""

import numpy as np

from likeness import example


@example((["  Alpha,beta;Γάμμα ß ", "", "a,,b"] * 6,))
def methods(lines):
    return [
        (s.strip(), s.upper(), s.split(","), s.split(), s.find("a", 2), s.replace("a", "<>"), s.count("a"), s[::-2])
        for s in lines
    ]


@example((["ab12", "AB", "12", " ", "", "Éa", "-7"] * 3,))
def more_methods(words):
    return [
        (
            w.isalpha(),
            w.isdigit(),
            w.isupper(),
            w.title(),
            w.zfill(4),
            w.center(5, "*"),
            w.partition("b"),
            w.endswith("2"),
        )
        for w in words
    ]


@example((0,), (200,))
def built_by_adding(n):
    text, earlier = "", []
    for i in range(n):
        text += chr(97 + i % 26)
        if i % 70 == 69:
            earlier.append(text + "!")
    return text, earlier, "-".join(earlier), text < "abd", "xyz" in text, [ord(c) for c in text[:3]], text[:2] * 3


@example((7, 2.5), (-12345678, 1e-7))
def formats(n, x):
    label = f"{n:>6d}|{x:8.3f}|{x!r}|{n:,}|{x:.1%}|{n > 0}|{np.float32(x)}|{x:{n % 9}.2e}"
    return label, "%5.1f %s %-4d%%" % (x, "a", n), f"{n} {x:.2f} {[n]}", str(n), bin(n), repr(label)  # noqa: UP031


@example((["12", "-3", " 4 ", "1_0"] * 5, ["0.1", "-2.50", "1e3", "-0.0", "nan"] * 4), (["1x"] * 20, []))
def parsing(ints, floats):
    return [int(s) for s in ints], [float(s) for s in floats]


@example((np.arange(3.0), 3))
def printing(a, n):
    seen = []
    for k in range(n):
        seen.append(k)
        print(f"step {k}: {a[k]:.2f}", seen, a, sep=" | ")
    print("done", {"n": n}, end="")


@example((3,))
def message_made_at_run_time(n):
    name = "x" * n
    raise ValueError(f"{name!r} is unknown: {name.upper()}")


@example((9,))
def many_constants(n):
    state = "a"
    for i in range(n):
        state = "bcdefghij"[i] if state != "d" else "reset"
    return state, state.translate(str.maketrans("j", "J"))


def shown(value):
    return f"{value}"


@example((4,), (0,))
def formatted_in_a_helper(n):
    return shown(n if n else None), shown([n, 0.5]), shown((n, "a"))


@example(("abc" * 10,), ("défg" * 11,))
def long_argument(text):
    return text[2:20], text.count("a"), text


@example(("añ€😀z", b"\x00\xffab", bytearray(b"xyz"), np.arange(3, dtype=np.int16)))
def binary(text, given, changed, a):
    made = text.encode() + given[1:] + bytes(2)
    changed += b"!" * 2
    changed[0:2] = [1, 2, 3]
    sieve = bytearray([1]) * 12
    sieve[4::2] = bytes(4)
    found = made.count(0), 255 in given, given == b"\x00\xffab", {made: 1}[made[:]], list(sieve)
    return (
        made,
        made[:-5].decode(),
        given.hex(),
        b"-".join([given, changed]),
        np.frombuffer(a.tobytes(), np.int16),
        found,
    )


@example((["  one two  three ", "", "x"] * 6,))
def split_from_the_right(lines):
    return [line.rsplit(None, 1) for line in lines]


class Label:
    def __init__(self, name):
        self.name = name

    def __repr__(self):
        return f"<{self.name}>"


@example((Label("given"), [np.zeros(2), np.ones(3)] * 10))
def showing_what_was_passed(label, arrays):
    arrays.reverse()
    print((label, "x"), *[label, label], "%r" % label, label)  # noqa: UP031
    return f"{label} {[label, Label('made')]} { ({1: (label,)}) }", f"{arrays[:2]}"
