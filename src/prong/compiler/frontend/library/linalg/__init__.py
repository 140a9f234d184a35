"""Matrix and tensor products, `einsum` and `np.linalg`, on top of BLAS and LAPACK."""
