"""Give one identity to a face in near copies of a photograph: saved again, resized, cropped or brightened.

This is not face recognition. Two different photographs of one person are not linked.
"""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet

from cropaudit.core.face import Face
from cropaudit.core.geometry import Box, Size
from cropaudit.images.reading import UnreadableImage, load_image
from cropaudit.library import features
from cropaudit.library.features import Alignment, Features, Index, align
from cropaudit.library.memory import key_of, version
from cropaudit.library.pictures import File, Pictures, clipped, with_progress
from cropaudit.library.placing import overlap

_CANDIDATES = 3
_SIDE, _TOO_SMALL = 40, 20
"""In pixels, the height at which two parts are compared, and that under which a face is not checked."""
_ALIKE = 0.8

Links = list[tuple[str, str]]
"""Pairs of ids."""


class _Shot(NamedTuple):
    file: File
    size: Size
    faces: Sequence[Face]
    features: Features


def share_identities(
    faces: Mapping[File, tuple[Face, ...]], pictures: Pictures
) -> dict[File, tuple[Face, ...]]:
    """A given identity stands. Other copies take a given one, or else the id of the largest of them."""
    known = {face.id: face for own in faces.values() for face in own}
    copies = DisjointSet()
    for link in _links(faces, pictures):
        for name in link:
            copies.add(name)
        copies.merge(*link)
    shared: dict[str, str] = {}
    for names in copies.subsets():
        first = min(map(known.__getitem__, names), key=lambda f: (f.identity == f.id, -f.box.height, f.id))
        shared |= {name: first.identity for name in names if known[name].identity == name}
    return {
        file: tuple(replace(face, identity=shared[face.id]) if face.id in shared else face for face in own)
        for file, own in faces.items()
    }


def _links(faces: Mapping[File, Sequence[Face]], pictures: Pictures) -> Links:
    files = sorted((file for file in faces if faces[file]), key=lambda file: file.sha256)
    index, code = Index(map(pictures.features_of, files), words=1), version(features, sys.modules[__name__])
    links: Links = []
    new: dict[str, list[File]] = {}
    for number, file in enumerate(files):
        if others := [files[at] for at in index.like(pictures.features_of(file), below=number)[:_CANDIDATES]]:
            key = key_of(code, [[face.id for face in faces[one]] for one in (file, *others)])
            if (remembered := pictures.memory.get_json(key)) is None:
                new[key] = [file, *others]
            links += remembered or []

    def jobs() -> Iterator[list[_Shot]]:
        for lot in new.values():
            yield [_Shot(file, pictures.size(file), faces[file], pictures.features_of(file)) for file in lot]

    results = with_progress("Looking for near copies", _compare, jobs(), len(new), pictures.workers)
    for found, key in zip(results, new, strict=True):
        pictures.memory.put({key: found})
        links += found
    return links


def _compare(shots: Sequence[_Shot]) -> Links:
    """The first with each of the others, which are ever less likely. Only those that line up are decoded."""
    grey = cache(lambda file: load_image(file.path).convert("L"))
    ours, links = shots[0], Links()
    for theirs in shots[1:]:
        if len(dict(links)) == len(ours.faces) or not (onto := align(ours.features, theirs.features)):
            break
        whole, back = Box(0, 0, *ours.size), onto.inverse()
        common = clipped(back.carry(Box(0, 0, *theirs.size)), ours.size) or Box(0, 0, 0, 0)
        if max(overlap(common, whole), overlap(onto.carry(common), Box(0, 0, *theirs.size))) < 0.5:
            continue
        pairs = _face_to_face(ours.faces, theirs.faces, onto)
        try:
            if pairs and _alike(grey(ours.file), grey(theirs.file), common, onto):
                links += [
                    (face.id, other.id)
                    for face, other in pairs
                    if min(face.box.height, other.box.height) < _TOO_SMALL
                    or _alike(grey(ours.file), grey(theirs.file), face.box, onto)
                ]
        except UnreadableImage:
            break  # The file has changed since it was read, and the run will say so.
    return links


def _face_to_face(ours: Sequence[Face], theirs: Sequence[Face], onto: Alignment) -> list[tuple[Face, Face]]:
    pairs = []
    for face in ours:
        there = onto.carry(face.box)
        shared, at = max((overlap(there, other.box), at) for at, other in enumerate(theirs))
        pairs += [(face, theirs[at])] * (shared > 0.4)
    return pairs


def _alike(first: Image.Image, second: Image.Image, box: Box, onto: Alignment) -> bool:
    """Whether the detail in a box of the first picture is at the same place in the second.

    People who pose before one backdrop line up as copies do, so each face is checked by itself.
    """
    box = box.scaled(0.9)
    there = onto.carry(box)
    height = min(_SIDE, box.height, there.height)
    size, play = Size(max(round(height * box.width / box.height), 1), height), height // 6
    margin = play * there.height / height
    around = Box(
        round(there.left - margin), round(there.top - margin), *(round(x + 2 * margin) for x in there[2:])
    )
    wide = _detail(second, around, Size(size.width + 2 * play, size.height + 2 * play))
    return bool(cv2.matchTemplate(wide, _detail(first, box, size), cv2.TM_CCOEFF_NORMED).max() >= _ALIKE)


def _detail(image: Image.Image, box: Box, size: Size) -> Features:
    """One band of detail, scaled by the brightness around it. Past the picture's edge, the edge repeats."""
    part = clipped(box, Size(*image.size)) or Box(0, 0, 1, 1)
    across, down = size.width / box.width, size.height / box.height
    inner = max(round(part.width * across), 1), max(round(part.height * down), 1)
    pixels = np.asarray(image.resize(inner, Image.Resampling.BILINEAR, part.corners, 2), np.float32)
    shift = np.array([[1, 0, (part.left - box.left) * across], [0, 1, (part.top - box.top) * down]])
    padded = cv2.warpAffine(pixels, shift, size, borderMode=cv2.BORDER_REPLICATE)
    fine, coarse = (cv2.GaussianBlur(padded, (0, 0), sigma) for sigma in (0.8, 2))
    return np.asarray((fine - coarse) / (coarse + 20), np.float32)
