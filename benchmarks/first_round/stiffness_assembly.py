"""Plane-stress stiffness of bilinear quadrilaterals by Gauss quadrature, added in place to a compressed-row matrix."""

import numpy as np

STYLE = "loops"
XI, ETA = (-1.0, 1.0, 1.0, -1.0), (-1.0, -1.0, 1.0, 1.0)
GAUSS = 3**-0.5


def element_stiffness(corners, young, poisson):
    shear = (1 - poisson) / 2
    material = young / (1 - poisson**2) * np.array([[1.0, poisson, 0.0], [poisson, 1.0, 0.0], [0.0, 0.0, shear]])
    stiffness = np.zeros((8, 8))
    for xi in (-GAUSS, GAUSS):
        for eta in (-GAUSS, GAUSS):
            local = np.empty((2, 4))
            for a in range(4):
                local[0, a] = XI[a] * (1 + ETA[a] * eta) / 4
                local[1, a] = ETA[a] * (1 + XI[a] * xi) / 4
            jacobian = local @ corners
            det = jacobian[0, 0] * jacobian[1, 1] - jacobian[0, 1] * jacobian[1, 0]
            strain = np.zeros((3, 8))
            for a in range(4):
                dx = (jacobian[1, 1] * local[0, a] - jacobian[0, 1] * local[1, a]) / det
                dy = (jacobian[0, 0] * local[1, a] - jacobian[1, 0] * local[0, a]) / det
                strain[0, 2 * a], strain[1, 2 * a + 1] = dx, dy
                strain[2, 2 * a], strain[2, 2 * a + 1] = dy, dx
            stiffness += strain.T @ material @ strain * det
    return stiffness


def kernel(nodes, elements, young, poisson, starts, neighbours, blocks):
    for e in range(len(elements)):
        stiffness = element_stiffness(nodes[elements[e]], young[e], poisson)
        for a in range(4):
            for b in range(4):
                slot = starts[elements[e, a]]
                while neighbours[slot] != elements[e, b]:
                    slot += 1
                blocks[slot] += stiffness[2 * a : 2 * a + 2, 2 * b : 2 * b + 2]


def inputs(size):
    rows, columns = (11, 15) if size == "small" else (651, 803)
    rng = np.random.default_rng(107)
    n = rows * columns
    y, x = np.divmod(np.arange(n), columns)
    nodes = np.stack((x, y), axis=1) + rng.uniform(-0.2, 0.2, (n, 2))
    first = np.flatnonzero((x < columns - 1) & (y < rows - 1))
    elements = first[:, None] + np.array([0, 1, columns + 1, columns])
    dy, dx = np.repeat([-1, 0, 1], 3), np.tile([-1, 0, 1], 3)
    ny, nx = y[:, None] + dy, x[:, None] + dx
    inside = (ny >= 0) & (ny < rows) & (nx >= 0) & (nx < columns)
    starts, neighbours = np.append(0, inside.sum(axis=1).cumsum()), (ny * columns + nx)[inside]
    young = rng.lognormal(4, 0.3, len(elements))
    return nodes, elements, young, 0.3, starts, neighbours, np.full((len(neighbours), 2, 2), 0.0)
