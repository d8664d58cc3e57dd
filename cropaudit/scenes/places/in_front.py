"""What people stand behind. Each fills its canvas, and returns the row where it begins in each column."""

import numpy as np

from cropaudit.scenes.places.canvas import Canvas, Floats

RIM = 10
"""A foreground's top edge lies within so many rows of the top of its canvas."""


def hedge(c: Canvas, cluttered: bool) -> Floats:
    """Clipped and even, or loose and in flower."""
    green, size = (
        np.array([0.5, 0.9, 0.36], np.float32) * c.rng.uniform(0.9, 1.1, 3),
        11 if cluttered else 6.5,
    )
    c.wash([0, 25, c.height], np.outer([0.9, 0.4, 0.3], green * (0.5 if cluttered else 1)))
    c.shade(np.exp(0.4 * c.noise(3)))
    count = int(c.width * c.height / size**2 * (1.7 if cluttered else 0.7))
    x, y = c.rng.random((2, count), np.float32) * np.array([[c.width], [c.height]], np.float32)
    lit = np.exp(np.sort(c.rng.normal(-0.5, 0.7 if cluttered else 0.35, count)) + 0.8 * np.exp(-y / 18))
    c.leaves(x, y, size * (1 + y / 600), lit[:, None] * green * c.rng.uniform(0.8, 1.2, (count, 3)))
    if cluttered:
        x, y = (np.repeat(each[: count // 45], 9) + c.rng.normal(0, 3.2, count // 45 * 9) for each in (x, y))
        petals = np.array([(2.4, 2.4, 2.4), (1.0, 0.7, 2.2)])[c.rng.integers(2)]
        c.ovals(x, y, 1.7 + y / 300, petals * c.rng.uniform(0.4, 1.2, (len(x), 1)))
    c.shade(np.exp((0.42 if cluttered else 0.18) * c.noise(45, octaves=2)))
    return np.asarray(RIM / 2 + 1.4 * c.noise(40, 1e4)[:1] + 1.5 * c.noise(3.5, 1e4)[:1], np.float32)


def parapet(c: Canvas, cluttered: bool) -> Floats:
    """A stone wall with a coping, bare or grown with ivy."""
    stone, course, spread = c.paint(1, 0.06), 19, 0.3 if cluttered else 0.07
    c.wash([0, c.height], [stone * (0.35 if cluttered else 0.68)] * 2)
    for top in range(RIM + 12, c.height, course):
        joints = np.cumsum(c.rng.uniform(28, 62, c.width // 28 + 3)) - 70
        faces = stone * np.exp(c.rng.normal(0, spread, (len(joints) - 1, 1)))
        c.boxes((joints[:-1], top, joints[1:] - 2.2, top + course - 2.2), faces * 1.2)
        c.boxes((joints[:-1], top + 2, joints[1:] - 2.2, top + course - 2.2), faces)
    c.shade(1 - 0.6 * np.exp(-np.abs(c.y - RIM - 12) / 5))
    c.boxes((0, [0, RIM + 3], c.width, [RIM + 3, RIM + 11]), [stone * 1.7, stone * 1.05])
    c.shade(np.exp(0.05 * c.noise(1.6) + (0.06 + spread / 2) * c.noise(40, 60, 5)))
    for _ in range(c.width * c.height // 9000 * cluttered):
        x, y = (c.rng.normal(0, (9, 24), (90, 2)) + c.rng.random(2) * (c.width, c.height)).T
        c.leaves(x + 2, y + 2, 7, (0.08, 0.1, 0.08))
        c.leaves(x, y, 7, np.exp(c.rng.normal(0, 0.6, (90, 1))) * (0.2, 0.42, 0.14))
    return np.full((1, c.width), RIM / 2, np.float32)


def table(c: Canvas, cluttered: bool) -> Floats:
    """Painted boards that run towards the camera, bare or set with books and crockery."""
    c.wash([0, RIM, 50, c.height + 50], np.outer([1.7, 1.45, 1.05, 0.75], c.paint(1, 0.1)))
    across = (c.x - c.vanishing) / (c.y + 110) * 110
    grain = np.repeat(c.rng.normal(0, 0.07, 128), 32) + c.rng.normal(0, 0.06, 4096)
    grain[::32] = -0.6
    boards = np.interp(across.ravel(), np.arange(-2048, 2048), grain).reshape(across.shape)
    c.shade(np.exp(boards + 0.16 * c.noise(45, 260) + 0.03 * c.noise(3, 16)))
    count = int(c.width * np.sqrt(c.height) / 190) * cluttered
    for y in np.sort(RIM + 14 + c.height * c.rng.random(count) ** 1.7):
        (_book, _cup, _book, _plant)[c.rng.integers(4)](c, c.rng.uniform(0, c.width), y, 0.55 + y / 150)
    return np.full((1, c.width), RIM / 2, np.float32)


def _book(c: Canvas, x: float, y: float, scale: float) -> None:
    for level, colour in enumerate(c.assorted(int(c.rng.integers(1, 4)))):
        corners = (
            np.array([-1 - 0.7j, 1 - 0.7j, 1 + 0.7j, -1 + 0.7j]) * 19 * np.exp(1j * c.rng.normal(0, 0.4))
        )
        cover = np.stack([corners.real, corners.imag * 0.42 - 4 * level], -1)
        layers = np.array([[0.5, 1.2], [0, 0], [0, -1.5], [0, -3]])[:, None]
        c.shapes((cover + layers) * scale + (x, y), [(0.12,) * 3, (1.1,) * 3, (1.5,) * 3, colour])


def _cup(c: Canvas, x: float, y: float, scale: float) -> None:
    glaze, radius, top = c.assorted(1)[0] + 0.25, 6.5 * scale, y - 12 * scale
    c.ovals(
        [x + scale, x, x],
        [y + 1.6 * scale, y, y],
        np.multiply([1.9, 1.8, 1], radius),
        [(0.3,) * 3, (1.9,) * 3, glaze * 0.6],
        0.38,
    )
    edges = x + radius * np.linspace(-1, 1, 7)
    c.boxes((edges[:-1], top, edges[1:], y), np.outer([0.9, 1.5, 1.15, 0.85, 0.6, 0.45], glaze))
    c.ovals(x, top, [radius, radius * 0.8], [glaze * 1.6, (0.06,) * 3], 0.38)


def _plant(c: Canvas, x: float, y: float, scale: float) -> None:
    _cup(c, x, y, scale)
    across, down = c.rng.normal(0, 4.5 * scale, (2, 40)).astype(np.float32)
    c.leaves(
        x + across,
        y - 17 * scale + down * 0.7,
        6 * scale,
        np.exp(c.rng.normal(0, 0.6, (40, 1))) * (0.17, 0.36, 0.12),
    )
