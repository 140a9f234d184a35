"""Stuck-at fault coverage of a gate netlist under shift-register test patterns, simulated 32 patterns to a word."""

import random
from functools import reduce
from itertools import islice, product

WIDTH = 32
ONES = (1 << WIDTH) - 1


def parse(netlist):
    pins, outputs, gates = [], [], []
    for line in netlist.splitlines():
        line = line.split("#")[0].strip()
        if line.startswith("INPUT"):
            pins.append(line[6:-1])
        elif line.startswith("OUTPUT"):
            outputs.append(line[7:-1])
        elif line:
            net, expression = line.split(" = ")
            kind, _, arguments = expression.rstrip(")").partition("(")
            gates.append((net, kind, [a.strip() for a in arguments.split(",")]))
    return pins, outputs, gates


def evaluate(kind, words):
    match kind:
        case "AND" | "NAND":
            out = reduce(lambda a, b: a & b, words)
        case "OR" | "NOR":
            out = reduce(lambda a, b: a | b, words)
        case "XOR":
            out = reduce(lambda a, b: a ^ b, words)
        case "NOT":
            (out,) = words
        case _:
            raise ValueError(f"unknown gate {kind!r}")
    return ~out & ONES if kind.startswith("N") else out


def shift_register(state):
    while True:
        for _ in range(WIDTH):
            state = (state >> 1) ^ (0x80200003 if state & 1 else 0)
        yield state


def kernel(netlist, seed, batches):
    pins, outputs, gates = parse(netlist)
    faults = list(product(pins + [net for net, _, _ in gates], (0, 1)))
    total, coverage, hits = len(faults), [], 0
    patterns = shift_register(seed)
    for _ in range(batches):
        good = dict(zip(pins, islice(patterns, len(pins))))
        for net, kind, sources in gates:
            good[net] = evaluate(kind, [good[s] for s in sources])
        missed = []
        for site, level in faults:
            bad = {site: ONES * level}
            for net, kind, sources in gates:
                if any(s in bad for s in sources):
                    word = evaluate(kind, [bad.get(s, good[s]) for s in sources])
                    if word != good[net]:
                        bad[net] = word
            seen = 0
            for net in outputs:
                seen |= good[net] ^ bad.get(net, good[net])
            hits += bin(seen).count("1")
            if not seen:
                missed.append((site, level))
        faults = missed
        coverage.append(1 - len(faults) / total)
    return coverage, hits, [f"{site}/{level}" for site, level in faults]


def inputs(size):
    pins, count, batches = (6, 20, 2) if size == "small" else (36, 420, 8)
    rng = random.Random(3)
    nets = [f"i{k}" for k in range(pins)]
    lines, used = ["# random combinational block"] + [f"INPUT({net})" for net in nets], set()
    for k in range(count):
        kind = rng.choice(["AND", "NAND", "NAND", "OR", "NOR", "XOR", "NOT"])
        sources = rng.sample(nets[-80:], 1 if kind == "NOT" else rng.randint(2, 3))
        used.update(sources)
        nets.append(f"g{k}")
        lines.append(f"g{k} = {kind}({', '.join(sources)})")
    lines += [f"OUTPUT({net})" for net in nets if net not in used]
    return "\n".join(lines), 0xACE1BEEF, batches
