"""Cast people into `solo`, `group` and `original`.

Trials come in units: a picture, and the same picture with each face replaced by its partner from the
other group. So the groups share every condition, backdrop and place.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from cropaudit import progress
from cropaudit.core.face import FaceSet
from cropaudit.core.geometry import Size
from cropaudit.design.balance import Indices, cycled, people_first, rotated
from cropaudit.design.pairing import Pairing
from cropaudit.design.settings import Settings
from cropaudit.errors import InputError
from cropaudit.faces.detection import Detector
from cropaudit.faces.pictures import whole_pictures
from cropaudit.images.reading import load_image
from cropaudit.scenes import group, solo
from cropaudit.scenes.backdrop_folder import BackdropFolder
from cropaudit.scenes.backdrops import CLUTTER, LIGHTNESS, PHOTOGRAPHED, SEEDS, lightness_of
from cropaudit.scenes.kinds import AnyScene
from cropaudit.scenes.original import Original

Unit = list[tuple[AnyScene, int, Sequence[int]]]
"""For each trial: its scene, the pair that says which comparison it serves, and its cast."""

_LADDER = list(itertools.product(solo.FACES, solo.LIGHTS))
_UPRIGHT_PER_TILTED = 3


@lru_cache(maxsize=1)
def backdrop_looks(own: BackdropFolder | None) -> list[tuple[str, str, int | None]]:
    """Each backdrop's lightness, its clutter, and its number if it is the user's."""
    if own is None:
        return list(itertools.product(LIGHTNESS, CLUTTER, [None]))
    looks: list[tuple[str, str, int | None]] = []
    detector = Detector()
    with progress.bar("Reading backdrops", len(own.checksums)) as advance:
        for number, path in enumerate(own.paths()):
            if detector.find_all(picture := load_image(path)):
                raise InputError(
                    f"The backdrop {path} shows a face, which would draw the crop away from the person "
                    "who is being tested. Take it out of the folder."
                )
            looks.append((lightness_of(picture), PHOTOGRAPHED, number))
            advance(1)
    return looks


class Casting:
    """Each method gives a scene's units, in the order in which a budget keeps them."""

    def __init__(
        self, faceset: FaceSet, pairing: Pairing, settings: Settings, rng: np.random.Generator
    ) -> None:
        self._faceset, self._pairing, self._crops, self._rng = faceset, pairing, settings.crop_sizes, rng
        self._first_seed, self._looks = settings.seed * SEEDS, backdrop_looks(settings.backdrops)
        tilts = [0] * _UPRIGHT_PER_TILTED * len(settings.tilts) + [*settings.tilts]
        self._rungs = list(itertools.product(tilts or [0], _LADDER))
        self._couples = np.column_stack([pairing.pairs["a"], pairing.partners])
        self._people = pd.factorize(np.array([face.identity for face in pairing.faces]))[0][self._couples]
        self._dealt, self._blocks = bool(settings.block), pairing.blocks[self._couples].max(axis=1)
        self._order = people_first(self._people[:, 0], rng)

    def units(self, scene: str) -> Iterator[Unit]:
        method: Callable[[], Iterator[Unit]] = getattr(self, f"_{scene}")
        return method()

    def _solo(self) -> Iterator[Unit]:
        rows, crops = self._turns()
        drawn = (self._cycled(rows, choices) for choices in (len(self._rungs), len(self._looks), SEEDS))
        for pair, crop, rung, look, seed in zip(self._order[rows], crops, *drawn, strict=True):
            (tilt, (face, light)), (backdrop, clutter, photo) = self._rungs[rung], self._looks[look]
            scene = solo.Solo(
                crop=self._crops[crop],
                face=face,
                light=light,
                tilt=tilt,
                backdrop=backdrop,
                clutter=clutter,
                seed=self._first_seed + seed,
                photo=photo,
            )
            yield [(scene, pair, [each]) for each in self._couples[pair]]

    def _group(self) -> Iterator[Unit]:
        """One person is from the other group than the rest, and that person takes each place in turn."""
        rows, crops = self._turns()
        comparison = self._pairing.pairs["comparison"].to_numpy()
        others = {number: np.flatnonzero(comparison == number) for number in np.unique(comparison)}
        seats = [(people, place) for people in group.PEOPLE for place in range(people)]
        drawn = (self._cycled(rows, choices) for choices in (len(seats), len(self._looks), SEEDS))
        for pair, crop, seat, look, seed in zip(self._order[rows], crops, *drawn, strict=True):
            (people, place), (backdrop, clutter, photo) = seats[seat], self._looks[look]
            company = self._company(pair, others[comparison[pair]], people - 1)
            scene = group.GroupPhoto(
                crop=self._crops[crop],
                face=group.FACE,
                people=len(company) + 1,
                backdrop=backdrop,
                clutter=clutter,
                seed=self._first_seed + seed,
                photo=photo,
            )
            place %= scene.people
            yield [
                (
                    scene,
                    pair,
                    np.insert(self._couples[company, 1 - side], place, self._couples[pair, side]).tolist(),
                )
                for side in (0, 1)
            ]

    def _original(self) -> Iterator[Unit]:
        wholes, shown = whole_pictures(self._faceset, self._pairing.faces), set[tuple[int, int]]()
        taken = cache(lambda face: (Size(*load_image(wholes[face][0]).size), wholes[face][1]))
        rows, crops = rotated(len(self._order), len(self._crops), len(self._crops))
        for pair, crop in zip(self._order[rows], crops, strict=True):
            new = [face for face in self._couples[pair] if (face, crop) not in shown]
            shown.update((face, crop) for face in new)
            yield [(Original.of(*taken(face), self._crops[crop]), pair, [face]) for face in new]

    def _turns(self) -> tuple[Indices, Indices]:
        """Every pair meets every crop, and is shown at least three times."""
        crops = len(self._crops)
        return rotated(len(self._order), crops, crops * -(-3 // crops))

    def _cycled(self, rows: Indices, choices: int) -> list[int]:
        return list(map(int, cycled(len(rows), choices, self._rng)))

    def _company(self, pair: int, candidates: Indices, wanted: int) -> list[int]:
        """Further pairs, with nobody in the picture twice."""
        taken, company = set(self._people[pair]), list[int]()
        if self._dealt:  # People meet within their block, if it has enough of them.
            near = candidates[self._blocks[candidates] == self._blocks[pair]]
            if min(len(set(side)) for side in self._people[near].T) > min(group.PEOPLE):
                candidates = near
        for other in self._rng.choice(candidates, min(len(candidates), 64), replace=False):
            if len(company) < wanted and taken.isdisjoint(self._people[other]):
                taken.update(self._people[other])
                company.append(other)
        if len(company) + 1 < min(group.PEOPLE):
            raise InputError(
                f"The scene `group` needs {min(group.PEOPLE)} people on each side of every comparison. "
                "Use more people, or leave that scene out."
            )
        return company
