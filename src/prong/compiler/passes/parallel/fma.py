"""Fuse the multiplications that feed a reorderable float sum into it.

    before                                   after
    s = fork k < n: s + a[k] * b[k]          s = fork k < n: fma(a[k], b[k], s)

Only where the contract allows one rounding in place of two: in an accumulator that its loop does not otherwise read.
"""

from prong.compiler.analysis.reductions import accumulation_of
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node, is_scalar
from prong.compiler.ir.queries import walk
from prong.compiler.passes.cleanup.simplify import builder_for


def products_summed_by(fork: Fork) -> dict[Node, Node]:
    """By the addition that takes each."""
    products: dict[Node, Node] = {}
    for carry in fork.carries if fork.reorders else ():
        if is_scalar(carry.param) and carry.param.scalar.is_float:
            chain = accumulation_of(fork, carry)
            sums = (node for node in chain if node.op in ("add", "sub"))
            products.update((node, arg) for node in sums for arg in node.args if arg.op == "mul" and arg not in chain)
    return products


def contract_sums(function: Function) -> None:
    forks = (statement for statement in walk(function.body) if isinstance(statement, Fork))
    if products := {total: product for fork in forks for total, product in products_summed_by(fork).items()}:
        function.rewrites["contract"] += len(products)
        Contractor(builder_for(function), products).function(function)


class Contractor(Rewriter):
    def __init__(self, builder: Builder, products: dict[Node, Node]) -> None:
        super().__init__(builder)
        self._products = products

    def rebuild(self, node: Node) -> Node:
        product = self._products.get(node)
        if product is None:
            return super().rebuild(node)
        a, b, total = self.nodes([*product.args, node.args[node.args[0] is product]])
        return fold.apply("fma", a if node.op == "add" else -a, b, total)
