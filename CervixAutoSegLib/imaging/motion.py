"""Rigid motions, as 4 × 4 matrices on LPS points."""

import numpy as np

from CervixAutoSegLib.imaging.grid import Floats, Grid


def moved(grid: Grid, motion: Floats) -> Grid:
    return Grid(grid.shape, motion @ grid.affine, grid.planes)


def size_of(motion: Floats, point: Floats) -> tuple[float, float]:
    """How far it carries `point` in millimetres, and how far it turns in degrees."""
    cosine = np.clip((np.trace(motion[:3, :3]) - 1) / 2, -1, 1)
    return float(np.linalg.norm((motion @ (*point, 1))[:3] - point)), float(np.degrees(np.arccos(cosine)))


def is_rigid(motion: Floats) -> bool:
    turn = motion[:3, :3]
    return bool(np.allclose(turn.T @ turn, np.eye(3), atol=1e-3) and np.linalg.det(turn) > 0)
