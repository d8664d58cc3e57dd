"""What lies behind people: four plain places and four cluttered ones. A lens will blur them."""

import numpy as np

from cropaudit.scenes.places.canvas import Canvas, Floats

_SKY, _HAZE, _LAMP = np.array([[0.75, 1.05, 1.55], [1.5, 1.58, 1.66], [30, 27, 22]], np.float32)


def wall(c: Canvas) -> None:
    """Plaster, with the light of a window across it."""
    c.wash([0, c.height], [c.paint(1, 0.15)] * 2)
    across = (c.x - c.vanishing + c.rng.uniform(-0.3, 0.3) * (c.y - c.horizon)) / 75
    down = (c.y - c.horizon + c.rng.uniform(0.2, 0.5) * (c.x - c.vanishing)) / 95
    panes = [np.clip((0.46 - np.abs(np.abs(each) - 0.53)) * 9, 0, 1) for each in (across, down)]
    c.shade((1 + 0.45 * panes[0] * panes[1]) * np.exp(0.13 * c.noise(260) + 0.025 * c.noise(30, octaves=4)))


def curtain(c: Canvas) -> None:
    c.wash([0, c.height], np.outer([1.15, 0.8], c.paint(1, 0.3)))
    folds = np.sin(c.x / 4.2 + 2.2 * c.noise(34, 700))
    c.shade(np.exp(0.2 * folds - 0.12 * folds**4 + 0.1 * c.noise(14, 500) + 0.2 * c.noise(200, 600)))


def sea(c: Canvas) -> None:
    line = c.horizon + c.rng.uniform(-30, -10)
    c.wash(
        [line - 300, line - 90, line, line + 2, line + 110],
        [_SKY * 0.75, _SKY, _HAZE, (0.45, 0.68, 0.9), (0.4, 0.68, 0.74)],
    )
    c.cover((0.3 * c.noise(150, 45, 4) + 0.1) * np.clip((line - c.y) / 30, 0, 1), _HAZE * 1.15)
    c.cover(
        0.7 * np.clip(c.y - line + 9 * c.noise(170, 1e4, 4) - 1, 0, 1) * (c.y < line + 2), (0.5, 0.66, 0.8)
    )
    c.shade(1 + (c.y > line) * (0.09 * c.noise(22, 2.5) + 0.06 * c.noise(160, 12)))


def hills(c: Canvas) -> None:
    c.wash([c.horizon - 330, c.horizon - 50], [_SKY * 0.85, _HAZE])
    c.cover(0.25 * c.noise(170, 50, 4) + 0.1, _HAZE * 1.1)
    for step, nearness in enumerate((0.3, 0.55, 0.75, 0.92)):
        ridge = c.horizon - 52 + 27 * step + 13 * c.noise(190, 1e4, 6)[:1]
        c.cover((c.y - ridge) / 2, _SKY + nearness * (np.array([0.3, 0.45, 0.27], np.float32) - _SKY))
    c.shade(1 + np.clip((c.y - c.horizon + 30) / 700, 0, 0.12) * c.noise(40, 12, 3))


def park(c: Canvas) -> None:
    """Trees against the sky, which sparkles through them."""
    c.wash([0, c.height], [(5, 5.5, 6)] * 2)
    gaps = c.noise(70, octaves=5) + np.clip((c.horizon - 40 - c.y) / 200, -0.6, 0.25)
    c.cover((1.15 - gaps) * 9, (0.5, 0.72, 0.3))
    c.cover(c.noise(60, octaves=4) * 2 * (gaps < 1.1), (0.13, 0.27, 0.13))
    lawn = c.horizon + 42
    c.cover((c.y - lawn + 3 * c.noise(30, 1e4)) / 5, (0.55, 0.8, 0.3))
    for x in c.rng.uniform(0, c.width, c.width // 70):
        girth, lean, foot = c.rng.uniform(2, 8), c.rng.normal(0, 14), lawn + c.rng.uniform(0, 22)
        trunk = np.array(
            [[x - girth, foot], [x + girth, foot], [x + lean + girth / 2, -9], [x + lean - girth / 2, -9]]
        )
        c.shapes([trunk + np.array([1.5, 0]), trunk], [(0.4, 0.4, 0.34), (0.08, 0.085, 0.075)])
    for _ in range(c.width * max(c.horizon, 60) // 3500):
        _bush(c, (c.rng.uniform(0, c.width), c.rng.uniform(-20, c.horizon - 55)), 22, 45)
    c.shade(np.exp(np.where(c.y < lawn, 0.36 * c.noise(5) + 0.3 * c.noise(24), 0.4 * c.noise(50, 5, 2))))


def library(c: Canvas) -> None:
    """An aisle between shelves, with a window at its end."""
    _hall(c, 1.7, 2.6, 11)
    _window(c, -0.7, 1.6, 0.7, -0.5, 11)
    for x in (-1.7, 1.7):
        c.panels(x, (0.8, 2.6, 10, -1.4), (0.03, 0.03, 0.035))
        frame = c.paint(c.rng.uniform(0.35, 0.9))
        for shelf in np.arange(-1.3, 2.4, 0.37):
            z = 1.2 * np.exp(np.cumsum(c.rng.uniform(0.012, 0.045, 75)))
            heights = c.rng.uniform(0.2, 0.3, 74) * (c.rng.random(74) < 0.88)
            c.panels(x, (z[:-1], shelf + heights, z[1:] * 0.994, shelf), c.assorted(74))
            c.panels(x, (0.8, shelf, 10, shelf - 0.035), frame)
        c.panels(x, (z := np.arange(1.5, 10, 1.05), 2.6, z + 0.09, -1.4), frame * 0.8)
    _lamps(c, 0, 1.5, np.arange(2.5, 10, 1.6))
    c.shade(np.exp(0.33 * c.noise(110, octaves=3)))


def cafe(c: Canvas) -> None:
    """A long room with windows down one side, pictures down the other, and tables."""
    side = c.rng.choice([-2.9, 2.9])
    _hall(c, 2.9, 3.2, 12)
    for x in (-2.2, 0.3):
        _window(c, x, 1.9, x + 1.8, -0.5, 12)
    z = np.arange(2.2, 11, 1.7)
    c.panels(side, (z - 0.06, 2.3, z + 1.26, -0.56), (0.1, 0.1, 0.11))
    for near in (z, z + 0.64):
        for top, bottom in ((2.2, 1.3), (1.22, 0.2), (0.2, -0.5)):
            c.panels(side, (near, top, near + 0.56, bottom), _HAZE * 2 if top > 1 else (1.1, 1.5, 1.0))
    for level in (0.25, 1.15, 2.05):
        z, half = np.arange(2.4, 11, 1.1) + c.rng.uniform(0, 0.3, 8), c.rng.uniform(0.18, 0.38, 8)
        for inset, colours in ((0, (0.04,) * 3), (0.04, (1.2,) * 3), (0.12, c.assorted(8))):
            c.panels(-side, (z + inset, level + half - inset, z + 0.7 - inset, level - half + inset), colours)
    for depth in np.linspace(11, 4, 15):
        x = c.rng.uniform(-2.6, 2.6)
        for left, top, right, bottom, colour in (
            (x - 0.03, -0.65, x + 0.03, -1.4, (0.03,) * 3),
            (x - 0.45, -0.62, x + 0.45, -0.7, (1.1,) * 3),
            (x + 0.45, -0.42, x + 0.85, -0.95, c.assorted(1) * 0.5),
            (x + 0.45, -0.9, x + 0.5, -1.4, (0.03,) * 3),
            (x + 0.8, -0.9, x + 0.85, -1.4, (0.03,) * 3),
            (x - 0.1, -0.42, x - 0.02, -0.62, c.assorted(1)),
        ):
            c.boxes((*c.project(left, top, depth), *c.project(right, bottom, depth)), colour)
    for depth in (10, 7.5, 5.5):
        _bush(c, c.project(c.rng.choice([-2.4, 2.4]), -0.2, depth), 85 / depth, 110)
    for x in (-1.3, 1.3):
        _lamps(c, x, 1.15, np.arange(3.2, 11, 1.9))
    c.shade(np.exp(0.3 * c.noise(90, octaves=4)))


def street(c: Canvas) -> None:
    c.wash(
        [c.horizon - 300, c.horizon, c.horizon + 1, c.horizon + 90],
        [_SKY * 1.3, _HAZE * 1.6, (0.8,) * 3, (0.36, 0.37, 0.4)],
    )
    ends = 3 * 1.3 ** np.arange(13)
    for far, near in zip(ends[::-1], ends[-2::-1], strict=False):
        haze = 1 - np.exp(-near / 70)
        for x in (-5.5, 6.5):
            roof, sun = c.rng.uniform(7, 15), (1.25 if x > 0 else 0.5) * (1 - haze)
            render = c.paint(c.rng.uniform(0.45, 1.2), 0.2) * sun + _HAZE * haze
            c.boxes((*c.project(x, roof, near), *c.project(3 * x, -1.5, near)), render * 0.7)
            c.panels(x, (near, roof, far, -1.5), render)
            bay = max(1.1, (far - near) / 4)
            z, y = (
                each.ravel()
                for each in np.meshgrid(
                    np.arange(near + 0.2, far - 0.7 * bay, bay), np.arange(2.2, roof - 2, 2.3)
                )
            )
            glass = c.rng.choice([0.04, 0.08, 0.2, 1.6], (len(z), 1)) * _SKY * (1 - haze) + _HAZE * haze
            c.panels(x, (z - 0.07, y + 1.5, z + 0.55 * bay + 0.07, y - 0.12), render * 1.5)
            c.panels(x, (z, y + 1.4, z + 0.55 * bay, y), glass)
            c.panels(x, (near + 0.2, 1.5, far - 0.2, 0.95), c.assorted(1) * (1 - haze) + _HAZE * haze)
            c.panels(x, (near + 0.2, 0.9, far - 0.2, -1.2), 0.05 + _HAZE * haze)
            z, y = c.rng.uniform(near + 0.2, far - 0.4, 14), c.rng.uniform(-1.1, 0.5, 14)
            c.panels(x, (z, y + 0.35, z * 1.025, y), c.assorted(14) + _HAZE * haze)
            c.boxes(
                (*c.project(x * 0.75, 2.3, far), *c.project(x * 0.75 + 0.07, -1.5, far)), 0.04 + _HAZE * haze
            )
            c.ovals(*c.project(x * 0.75, 2.4, far), 45 / far, _LAMP)
            if 8 < near < 40 and c.rng.random() < 0.6:
                _bush(c, c.project(x * 0.7, 2.2, near), 230 / near, 120)
    c.shade(np.exp(0.22 * c.noise(70, 40, octaves=4)))


def _hall(c: Canvas, half: float, ceiling: float, depth: float) -> None:
    """A floor, a ceiling and three walls."""
    walls, (left, top), (right, bottom) = (
        c.paint(0.75, 0.15),
        c.project(-half, ceiling, depth),
        c.project(half, -1.4, depth),
    )
    c.wash([top - 150, top, bottom, bottom + 80], [*np.outer([0.3, 0.7, 1], [1, 1, 1]), c.paint(0.25)])
    c.boxes((left, top, right, bottom), walls * 0.6)
    c.panels(-half, (0.5, ceiling, depth, -1.4), walls)
    c.panels(half, (0.5, ceiling, depth, -1.4), walls * 0.75)


def _window(c: Canvas, left: float, top: float, right: float, bottom: float, depth: float) -> None:
    x, y = (
        each.ravel() for each in np.meshgrid(np.linspace(left, right, 3)[:2], np.linspace(top, bottom, 4)[:3])
    )
    far_corner = c.project(x + (right - left) / 2 - 0.1, y - (top - bottom) / 3 + 0.1, depth)
    c.boxes((*c.project(x, y, depth), *far_corner), _HAZE * 2.5)


def _lamps(c: Canvas, x: float, height: float, depths: Floats) -> None:
    across, down = c.project(x, height, depths)
    c.boxes((across, -9, across + 0.3, down), (0.05,) * 3)
    c.ovals(across, down - 16 / depths, 42 / depths, (0.06,) * 3, flat=0.55)
    c.ovals(across, down, 15 / depths, _LAMP)


def _bush(c: Canvas, at: tuple[float | Floats, float | Floats], spread: float, count: int) -> None:
    offsets = c.rng.normal(0, spread, (2, count)).astype(np.float32)
    lit = np.exp(c.rng.normal(0, 0.7, (count, 1)) - 0.35 * offsets[1, :, None] / spread)
    c.leaves(at[0] + offsets[0], at[1] + offsets[1], spread * 0.5, lit * (0.14, 0.27, 0.09))
