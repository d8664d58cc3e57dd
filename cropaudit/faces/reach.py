"""How near a colour conversion can come to given inks, from any colour at all.

Colours between the 8-bit levels count, since the mean of a block of pixels lies there. In shadow one level
of colour is several of ink, which is more than some conversions differ by.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Table = Callable[[NDArray[np.int16]], NDArray[np.int16]]
"""Gives the inks for rows and columns of 8-bit colours."""

_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
_NEIGHBOURS = 2 * np.eye(3)
"""Where a slope is measured. Nearer, it would be mostly rounding."""
_ROUNDS, _RIDGE = 4, 0.05
_STRIDES = np.array([0, 0.1, 0.3, 0.6, 1, 2])[:, None]
"""The shares of each step to try, since a press table has kinks."""


def distances(table: Table, inks: NDArray[np.int16], guesses: NDArray[np.int16]) -> Values:
    """For each of a column of inks, the least distance found by a search from each colour in its row."""
    wanted = np.repeat(inks, guesses.shape[1], axis=0)
    colours = np.clip(guesses, 0, 255).reshape(-1, 1, 3).astype(float)
    for _ in range(_ROUNDS):
        tried = np.clip(colours + _STRIDES * _step(table, wanted, colours), 0, 255)
        errors = np.linalg.norm(_interpolated(table, tried) - wanted, axis=2)
        colours = np.take_along_axis(tried, errors.argmin(axis=1)[:, None, None], axis=1)
    return np.asarray(errors.reshape(len(inks), -1).min(axis=1))


def _step(table: Table, wanted: NDArray[np.int16], colours: Values) -> Values:
    """A Gauss-Newton step, in which a channel that presses against 0 or 255 stays there."""
    above, below = (np.clip(np.rint(colours) + way * _NEIGHBOURS, 0, 255).astype(np.int16) for way in (1, -1))
    slopes = (table(above) - table(below)) / (above - below).sum(axis=2, keepdims=True)
    pull = slopes @ (wanted - _interpolated(table, colours)).swapaxes(1, 2)
    free = np.where(pull < 0, colours.swapaxes(1, 2) > 0, colours.swapaxes(1, 2) < 255)
    slopes *= free
    curvature = slopes @ slopes.swapaxes(1, 2) + _RIDGE * np.eye(3)
    return np.asarray(np.linalg.solve(curvature, pull * free).swapaxes(1, 2), float)


def _interpolated(table: Table, colours: Values) -> Values:
    floor = np.minimum(colours, 254).astype(np.int16)[..., None, :]
    part = colours[..., None, :] - floor
    weights = np.where(_CORNERS, part, 1 - part).prod(axis=-1)
    corners = table((floor + _CORNERS).astype(np.int16).reshape(len(colours), -1, 3))
    return np.asarray(np.einsum("...c,...ci->...i", weights, corners.reshape(*weights.shape, -1)))
