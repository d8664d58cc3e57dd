"""Draw and light strands of hair."""

from dataclasses import dataclass

import numpy as np

from tools.twins.camera import SHAPE, Camera
from tools.twins.fields import Array, bell, mix, ramp, unit
from tools.twins.lighting import Light
from tools.twins.tracing import Scene

PROBE_SPACING = 0.3


@dataclass(frozen=True)
class Strands:
    points: Array
    """Strand, then point from root to tip, then axis."""
    colours: Array
    """One for each strand."""
    opacity: tuple[float, float]
    """Near the root, from which it fades in, and at the tip."""
    gloss: float = 1


@dataclass(frozen=True)
class _Cover:
    """The samples that strands cross, each with its nearest segment."""

    samples: Array
    crossings: Array
    distance: Array
    start: Array
    """The segment's first point."""
    along: Array


def draw(
    strands: Strands, scene: Scene, camera: Camera, lights: list[Light], depth: Array
) -> tuple[Array, Array, Array, Array]:
    """The samples that the strands cover in front of `depth`, with their distance, colour and opacity."""
    cover = _rasterise(strands.points, camera, depth)
    needed, index = np.unique(np.concatenate([cover.start, cover.start + 1]), return_inverse=True)
    first, second = np.split(_shade(strands, needed, scene, camera, lights)[index], 2)
    return cover.samples, cover.distance, mix(first, second, cover.along), _opacity(strands, cover)


def covered(strands: Strands, camera: Camera, depth: Array) -> tuple[Array, Array]:
    """The samples and opacity that `draw` gives, without the cost of lighting them."""
    cover = _rasterise(strands.points, camera, depth)
    return cover.samples, _opacity(strands, cover)


def _opacity(strands: Strands, cover: _Cover) -> Array:
    count, (root, tip) = strands.points.shape[1], strands.opacity
    place = cover.start % count + cover.along
    opacity = (root + (tip - root) * (place / (count - 1)) ** 2) * ramp(place, -0.9, 1.1)
    return 1 - (1 - opacity) ** cover.crossings


def _rasterise(points: Array, camera: Camera, depth: Array) -> _Cover:
    flat, distance = camera.project(points.reshape(-1, 3))
    x, y = flat.T.copy()
    shows = _locate(x, y, distance - 0.5, depth)[1].reshape(points.shape[:2])
    segments = np.flatnonzero(np.pad(shows[:, 1:] | shows[:, :-1], ((0, 0), (0, 1))))
    span = np.maximum(np.abs(np.diff(x)), np.abs(np.diff(y)))[segments]
    steps = np.ceil(span).astype(np.int32).clip(1)
    # Distance, segment and place share one integer, so that one minimum finds all three.
    nearest, crossings = np.full(len(depth), np.iinfo(np.int64).max), np.zeros(len(depth), np.int64)
    for count in np.unique(steps).tolist():
        start, along = segments[steps == count], (np.arange(count, dtype=np.float32) + 0.5) / count
        column, row, far = (
            v[start, None] + (v[start + 1] - v[start])[:, None] * along for v in (x, y, distance)
        )
        keys = (far * 1000).astype(np.int64) << 40 | start[:, None] << 8 | (along * 255).astype(np.int64)
        sample, shows = _locate(column, row, far, depth)
        sample = sample[shows]
        np.minimum.at(nearest, sample, keys[shows])
        np.add.at(crossings, sample, 1)
    samples = np.flatnonzero(crossings)
    keys = nearest[samples]
    along = (keys & 255).astype(np.float32) / 255
    return _Cover(samples, crossings[samples], (keys >> 40) / 1000, keys >> 8 & (2**32 - 1), along)


def _locate(x: Array, y: Array, distance: Array, depth: Array) -> tuple[Array, Array]:
    """Each point's sample, and whether the point shows there."""
    inside = (x >= 0) & (x < SHAPE[1]) & (y >= 0) & (y < SHAPE[0])
    sample = y.astype(np.int32) * SHAPE[1] + x.astype(np.int32)
    return sample, inside & (distance < depth.take(sample, mode="clip"))


def _shade(strands: Strands, needed: Array, scene: Scene, camera: Camera, lights: list[Light]) -> Array:
    """Kajiya and Kay's cylinder, with Marschner's white and coloured highlights."""
    every, (strand, place) = strands.points, np.divmod(needed, strands.points.shape[1])
    after, before = np.minimum(place + 1, every.shape[1] - 1), np.maximum(place - 1, 0)
    tangents, colours = unit(every[strand, after] - every[strand, before]), strands.colours[strand]
    probes, probe = _probes(every[strand, place], strand)
    total = np.zeros_like(colours)
    for light in lights:
        clear = scene.clear(probes, light.directions(light.samples // 3)).mean(0, dtype=np.float32)
        depth = scene.through_hair(probes, light)
        direct, diffused = ((clear * np.exp(-rate * depth).mean(0))[probe] for rate in (1.0, 0.55))
        slope = tangents @ unit(light.direction + camera.axes[:, 2])
        width = 0.07 + 0.14 * light.radius
        body = 0.42 * np.sqrt(1.02 - (tangents @ light.direction) ** 2)
        glow = 0.085 / width * bell(slope + 0.1, 2 * width)
        white = strands.gloss * 0.0075 / width * bell(slope - 0.04, width) * direct
        total += (colours * ((body + glow) * diffused)[:, None] + white[:, None]) * light.colour
    return total


def _probes(points: Array, strand: Array) -> tuple[Array, Array]:
    """Nearby points share their shadow rays. Each strand has its own offset, so that no grid shows."""
    offset = strand[:, None] * np.array([0.8192, 0.6710, 0.5497]) % 1
    cells = np.floor(points / PROBE_SPACING + offset).astype(np.int64)
    _, probe, count = np.unique(cells @ [1 << 24, 1 << 12, 1], return_inverse=True, return_counts=True)
    return np.stack([np.bincount(probe, axis) / count for axis in points.T], -1), probe
