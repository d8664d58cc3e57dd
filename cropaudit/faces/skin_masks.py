"""Which pixels of a portrait are skin, and which are backdrop. Lengths are in face heights."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, special

from cropaudit.core.geometry import Box
from cropaudit.faces import face_mesh
from cropaudit.faces.person_mask import Segmenter

_FACE = 150
"""The face's height in pixels while its masks are found."""
_BINS, _SPREAD = (20, 20, 20, 6), (1.0, 0.8, 0.8, 0.6)
_BIN_WIDTHS, _CHEEKS_BIN = (0.11, 0.035, 0.035, 0.4), (14, 10, 10, 1.5)
"""Of a pixel's four looks, in logs: its level, red over green, green over blue, and its roughness."""
_BARE = (0.65, 0.1, 0.13)
"""How far the first three may lie from the cheeks' on any bare skin."""
_ROUNDS = 3
_FEATHER, _SMOOTH, _EDGE_COST = 40, 0.03, 3
"""The longest fade in pixels; the slope of log level that is no edge; and how an edge shortens a fade."""

Floats = NDArray[np.float32]
Pixels = NDArray[np.uint8]
Models = tuple[Path | None, Path | None]


class Masks(NamedTuple):
    """From 0 to 1, over the whole picture but at a scale of their own.

    The last three come from the face's shape alone, so they can check the first two.
    """

    skin: Floats
    person: Floats
    face: Floats
    """Without its eyes, brows and mouth. Empty if no face was seen."""
    eyes: Floats
    """And teeth."""
    bust: Floats
    """The face, its rim and the middle of the chest. Beyond it lie hair, shoulders and backdrop."""


@cache
def _loaded(segmenter: Path | None, mesh: Path | None) -> tuple[Segmenter, face_mesh.Mesh]:
    return Segmenter(segmenter), face_mesh.Mesh(mesh)


def find_masks(models: Models, pixels: Pixels, face: Box, person: Floats | None = None) -> Masks:
    """Give the `person` mask where it is known."""
    segmenter, mesh = _loaded(*models)
    scale = _FACE / face.height
    size = round(pixels.shape[1] * scale), round(pixels.shape[0] * scale)
    small = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.HAMMING))
    points, found = mesh.points(small, Box(*(round(side * scale) for side in face)))

    def part(*hulls: list[int] | slice) -> Floats:
        drawn = np.zeros(small.shape[:2], np.uint8)
        for hull in hulls:
            corners = cv2.convexHull(np.rint(points[hull] * 8 - 4).astype(np.int32))
            cv2.fillConvexPoly(drawn, corners, [255], cv2.LINE_AA, 3)
        return np.asarray(drawn / np.float32(255), np.float32)

    oval, eyes = part(slice(None)), part(*face_mesh.EYES, face_mesh.TEETH)
    brows, lips = part(*face_mesh.BROWS), part(face_mesh.LIPS)
    if person is None:
        person = _person(small, segmenter.mask(Image.fromarray(small)), oval)
    person = np.asarray(cv2.resize(person, size, interpolation=cv2.INTER_AREA), np.float32)
    prior, bust = _places(points, oval)
    skin = _skin(small, prior - 2.5 * brows, person, part(face_mesh.CHEEKS))
    # Lips go with the skin around them. Left alone, they would look painted.
    skin = np.maximum(skin, lips * _ramp(_blurred(skin, 0.08), 0, 0.4)) * (1 - eyes)
    return Masks(skin, person, found * oval * (1 - np.maximum.reduce([eyes, brows, lips])), eyes, bust)


def masks_among(models: Models, pixels: Pixels, face: Box, others: Sequence[Box]) -> Masks:
    """For one person in a real photograph. The skin stays within their own bust, and off the others."""
    masks = find_masks(models, pixels, face)
    down, across = (each * face.height / _FACE for each in np.ogrid[: len(masks.skin), : masks.skin.shape[1]])

    def inside(box: Box, reach: float) -> Floats:
        """An ellipse of `reach` times the box, with a soft rim."""
        (x, y), (_, _, width, height) = box.centre, box
        radius = np.hypot((across - x) / width, (down - y) / height).astype(np.float32)
        return _ramp(2 * radius, reach + 0.15, reach)

    theirs = np.zeros_like(masks.skin)
    for box in others:
        head_and_neck = box._replace(height=round(1.25 * box.height))
        theirs = np.maximum(theirs, inside(head_and_neck, 1.2) * (1 - inside(face, 0.85)))
        theirs = np.maximum(theirs, inside(box, 1))
    skin = masks.skin * _ramp(_blurred(masks.bust, 0.04), 0.1, 0.6) * (1 - theirs)
    return masks._replace(skin=np.asarray(skin, np.float32))


def face_span(models: Models, pixels: Pixels, near: Box) -> float:
    """How far the points of a face lie from their middle, in pixels."""
    height = float(near.height)
    for _ in range(2):  # The model expects a face to fill its view, so the view follows the face.
        points = _loaded(*models)[1].points(pixels, near.scaled(height / near.height))[0]
        height = float(np.ptp(points[:, 1]))
    return float(np.sqrt(points.var(axis=0).sum()))


def _places(points: Floats, oval: Floats) -> tuple[Floats, Floats]:
    """The log odds of skin by place alone, and the bust."""
    inside, outside = (
        cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3) for side in (oval > 0.5, oval <= 0.5)
    )
    depth = (inside - outside) / _FACE
    down, across = np.ogrid[: oval.shape[0], : oval.shape[1]]
    chin = points[points[:, 1].argmax()]
    below, aside = (down - chin[1]) / _FACE, np.abs(across - chin[0]) / _FACE
    head = np.interp(depth, [-0.25, -0.08, 0, 0.15], [-3, -1.5, 0.2, 2.5])
    brows = (points[face_mesh.BROWS[0] + face_mesh.BROWS[1], 1].mean() - chin[1]) / _FACE
    fringe_or_beard = np.interp(below, [brows, brows + 0.1, -0.35, -0.25], [0.9, 2.5, 2.5, 1.2])
    neck = np.interp(np.hypot(aside / 0.29, below / 0.36), [0.6, 1.1, 1.8], [1, -1, -3])
    bust = (depth > -0.15) | ((below > -0.3) & (aside < 0.45))
    return np.maximum(np.minimum(head, fringe_or_beard), neck).astype(np.float32), bust.astype(np.float32)


def _skin(small: Pixels, prior: Floats, person: Floats, cheeks: Floats) -> Floats:
    """Learn how this person's skin looks, and how the rest of them does, and let each pixel choose.

    Every look is relative to the person's own cheeks: a fixed range of skin colours would favour some.
    """
    logs = np.log(small.astype(np.float32) + 10)
    level = logs.mean(axis=2)
    rough = _blurred(np.abs(level - _blurred(level, 0.007)), 0.012)
    looks = np.dstack([level, -np.diff(logs), np.log(rough + 0.004)])
    looks -= np.median(looks[cheeks >= cheeks.max()], axis=0)
    bins = (looks / np.array(_BIN_WIDTHS, np.float32) + np.array(_CHEEKS_BIN, np.float32)).astype(np.intp)
    cell = np.ravel_multi_index(tuple(np.moveaxis(bins, 2, 0)), _BINS, mode="clip")
    solid = np.square(np.square(person))

    def density(weights: Floats) -> Floats:
        counts = np.bincount(cell.ravel(), (weights * solid).ravel(), math.prod(_BINS)).astype(np.float32)
        shares = counts.reshape(_BINS) / (counts.sum() + 1)
        smooth = ndimage.gaussian_filter(shares, _SPREAD, mode="nearest", truncate=2.5)
        return np.asarray(np.log(smooth.ravel() + 1e-5), np.float32)

    # A bald crown or a bare chest lies far from the face, and must not teach what skin is not.
    unlike = np.square(looks[..., :3] / np.array(_BARE, np.float32)).sum(axis=2)
    alike = np.exp(-np.square(unlike) / 2)
    bare = _blurred(alike * _ramp(rough, 0.03, 0.015), 0.015)
    beyond = _ramp(prior, 0, -2) * _ramp(bare, 0.5, 0.1)
    skin, rest = (prior > 1).astype(np.float32), beyond * (prior < -2)
    prior = np.maximum(prior, 2.5 * bare - 3) + 4 * (person - 1)
    smoothed, near = _Guided(logs - logs.mean(), 0.03, 2e-3), np.full_like(prior, 0.5)
    for _ in range(_ROUNDS):
        skin = special.expit(prior + (density(skin) - density(rest)).clip(-6, 4)[cell] + 5 * (near - 0.5))
        near, rest = smoothed(skin), beyond * (1 - skin)
    _, parts = cv2.connectedComponents((near > 0.25).astype(np.uint8))
    skin = _ramp(near, 0.25, 0.7) * np.isin(parts, parts[(prior > 0) & (near > 0.7)])
    # Lower down there are clothes, which pale skin may shade into with no edge.
    rows = np.arange(len(skin), dtype=np.float32)[:, None]
    above_cheeks = _ramp(rows - cheeks.any(axis=1).argmax(), 0.2 * _FACE, 0)
    allowed = np.maximum(_ramp(_blurred(alike, 0.015), 0.05, 0.4), above_cheeks)
    return np.asarray(np.maximum(skin, _feathered(skin, logs) * allowed) * person)


def _feathered(skin: Floats, logs: Floats) -> Floats:
    """Fade the mask out slowly where the picture is smooth, and at once at an edge.

    A mask that ended sharply on a bald crown, or round a highlight, would look like a stain.
    """
    square = np.ones((3, 3), np.uint8)
    edges = cv2.morphologyEx(logs, cv2.MORPH_GRADIENT, square).max(axis=2) / 2
    cost = np.asarray(1 / _FEATHER + _EDGE_COST * np.maximum(edges - _SMOOTH, 0), np.float32)
    spread = 1.2 * cv2.erode((skin > 0.9).astype(np.float32), square)
    for _ in range(_FEATHER):
        spread = np.maximum(spread, cv2.dilate(spread, square) - cost)
    return _ramp(_blurred(spread, 0.007), 0.2, 1)


def _person(small: Pixels, chance: Floats, oval: Floats) -> Floats:
    """The model's outline is coarse, so it is drawn to the picture's own edges."""
    drawn = _Guided(np.divide(small, 255, dtype=np.float32), 0.06, 3e-4)(np.maximum(chance, oval))
    return np.maximum(_ramp(drawn, 0.25, 0.7), _ramp(_blurred(oval, 0.02), 0.8, 1))


class _Guided:
    """He, Sun and Tang's guided filter (2010): a blur that stops at the edges of a colour picture."""

    def __init__(self, guide: Floats, radius: float, softness: float) -> None:
        self._guide, self._window = guide, (2 * round(radius * _FACE) + 1,) * 2
        self._mean = cv2.blur(guide, self._window)
        rows = [self._covariance(guide[..., colour]) for colour in range(3)]
        for colour, row in enumerate(rows):
            row[..., colour] += softness
        # By cofactors, since `linalg.inv` is slow on so many small matrices.
        cofactors = np.stack([np.cross(rows[n - 2], rows[n - 1]) for n in range(3)])
        self._inverse = cofactors / np.einsum("yxc,yxc->yx", rows[0], cofactors[0])[..., None]

    def _covariance(self, values: Floats) -> Floats:
        joint = cv2.blur(self._guide * values[..., None], self._window)
        return np.asarray(joint - self._mean * cv2.blur(values, self._window)[..., None], np.float32)

    def __call__(self, values: Floats) -> Floats:
        slope = np.einsum("cyxd,yxc->yxd", self._inverse, self._covariance(values))
        offset = cv2.blur(values, self._window) - np.einsum("yxc,yxc->yx", slope, self._mean)
        fitted = np.einsum("yxc,yxc->yx", cv2.blur(slope, self._window), self._guide)
        return np.asarray(fitted + cv2.blur(offset, self._window), np.float32).clip(0, 1)


def _blurred(values: Floats, sigma: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma * _FACE), np.float32)


def _ramp(values: Floats, zero: float, one: float) -> Floats:
    return np.asarray(np.clip((values - zero) / (one - zero), 0, 1), np.float32)
