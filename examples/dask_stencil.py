"""Diffuse heat over a grid that is cut into chunks, with a compiled stencil on each of Dask's workers.

Each step reads a cell's neighbours, so a chunk needs a halo as deep as the number of steps. Run this file to try it on
two local processes. For a real cluster, give `Client` the scheduler's address; Prong must be installed on the workers.
"""

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import prong


@prong.jit
def diffuse(grid, steps):
    """The border keeps its values."""
    u = grid.copy()
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return u


def diffuse_in_chunks(grid, steps):
    # With `meta`, Dask does not call the function on empty arrays to learn what it returns.
    meta = np.empty((0, 0), grid.dtype)
    return da.map_overlap(diffuse, grid, depth=steps, boundary="none", meta=meta, steps=steps)


def main():
    grid, steps = np.random.default_rng(0).random((1024, 1024)), 8
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        result = diffuse_in_chunks(da.from_array(grid, chunks=256), steps).compute()
    print("largest difference from NumPy:", np.abs(result - diffuse.py_func(grid, steps)).max())


if __name__ == "__main__":
    main()
