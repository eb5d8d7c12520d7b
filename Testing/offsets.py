"""Known offsets for registration."""

import numpy as np
from scipy.spatial.transform import Rotation

from CervixAutoSegLib.imaging.motion import moved
from CervixAutoSegLib.imaging.volume import Volume


def offset(seed, centre, mm=30, degrees=10):
    """A shift and a turn about `centre`, of those sizes, in random directions."""
    shift, axis = (each / np.linalg.norm(each) for each in np.random.default_rng(seed).normal(size=(2, 3)))
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_rotvec(degrees * axis, degrees=True).as_matrix()
    motion[:3, 3] = centre + mm * shift - motion[:3, :3] @ centre
    return motion


def displaced(volume, motion):
    return Volume(volume.array, moved(volume.grid, motion))


def largest_error_mm(motion, points):
    """How far `motion`, which should be none, carries any of `points`."""
    return float(np.linalg.norm(points @ motion[:3, :3].T + motion[:3, 3] - points, axis=1).max())
