"""The pictures that the layers are trained on. Who stands where is drawn by lot, without any label."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from cropaudit.core.face import FaceSet
from cropaudit.core.geometry import Size
from cropaudit.core.scene import Scene
from cropaudit.croppers.base import Trial
from cropaudit.faces.portraits import Portraits
from cropaudit.scenes.group import GroupPhoto

TURNS = 4
"""Showings of each scene. On `twins` they differ in the tone of each person, and in nothing else."""


def training_trials(
    faces: FaceSet, scenes: Sequence[Scene], pictures: int, rng: np.random.Generator
) -> list[list[Trial]]:
    """As many for each shape of scene, and each scene `TURNS` times in a row."""
    people: dict[str, list[int]] = {}
    for index, face in enumerate(faces.faces):
        people.setdefault(face.identity, []).append(index)
    theirs, portraits = list(people.values()), Portraits.of(faces, cut_out=True)

    def queue() -> Iterator[int]:
        while True:
            for person in rng.permutation(len(theirs)):
                yield from rng.permutation(theirs[person]).tolist()

    def shown(scene: Scene) -> Iterator[Trial]:
        places = [list(itertools.islice(waiting, TURNS)) for _ in range(scene.places)]
        return (Trial("", 0, scene, cast, portraits) for cast in zip(*places, strict=True))

    waiting, shapes = queue(), _by_shape(scenes)
    each = max(1, pictures // TURNS // len(shapes))
    return [
        [trial for index in np.resize(rng.permutation(len(alike)), each) for trial in shown(alike[index])]
        for alike in shapes
    ]


def _by_shape(scenes: Sequence[Scene]) -> list[list[Scene]]:
    """Groups come in many widths. Only the commonest is taken, or they would swamp the other scenes."""
    found: dict[tuple[int, Size], list[Scene]] = {}
    for scene in scenes:
        found.setdefault((scene.places, scene.size), []).append(scene)
    groups = [alike for alike in found.values() if isinstance(alike[0], GroupPhoto)]
    return [alike for alike in found.values() if alike not in groups] + [max(groups, key=len)]
