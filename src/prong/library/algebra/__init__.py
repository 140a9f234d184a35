"""Tensor products, `einsum` and `np.linalg`, on top of `@` and LAPACK."""

from prong.library.algebra import decompositions, einsum, least_squares, norms, solvers, tensor_products

__all__ = ["decompositions", "einsum", "least_squares", "norms", "solvers", "tensor_products"]
