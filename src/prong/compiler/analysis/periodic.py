"""Indices that wrap round an axis, as `np.roll` and `(i + 1) % n` do."""

from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.polynomial import Polynomial


def unwrapped(position: Node, period: Node, facts: Facts) -> Polynomial:
    """Something that differs from `position` by a multiple of `period`, without the wrapping."""
    length = facts.exact(period)

    def without_periods(p: Polynomial) -> Polynomial:
        """Takes out the multiple that its newest term suggests."""
        if length.value is not None:
            return p
        atom = length.newest_atom()
        own, count = length.split(atom)[0].value, p.split(atom)[0].value
        return p - length * (count // own) if own and count and count % own == 0 else p

    def of(node: Node) -> Polynomial:
        total = facts.exact(node)
        for atom in list(dict.fromkeys(total.atoms())):
            factor, rest = total.split(atom)
            if factor.value is None:
                continue
            if atom.op == "mod" and facts.equal(atom.args[1], period) and facts.proves(period > 0):
                total = of(atom.args[0]) * factor + rest
            elif atom.op == "select" and not ((first := of(atom.args[1])) - of(atom.args[2])).terms:
                total = first * factor + rest
        return without_periods(total)

    return of(position)
