"""RSR and SREDS, which place a face among the others of a set, and the fitted model that does it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from cropaudit.errors import InputError, invalid
from cropaudit.files import read_json, write_json
from cropaudit.tone.reading import Colour, Reading
from cropaudit.tone.skin import REGIONS, Floats
from cropaudit.tone.sreds import RegionModel, first_component

FORMAT = 1
FEWEST_FACES = 10


@dataclass(frozen=True)
class RelativeModel:
    """Scores are in standard deviations of the set that it was fitted on. Lighter is higher."""

    __pydantic_config__ = ConfigDict(allow_inf_nan=False)

    fitted_on: str
    faces: int
    rsr_axis: Colour
    rsr_offset: float
    regions: tuple[RegionModel, RegionModel, RegionModel]

    @staticmethod
    def can_fit(readings: Sequence[Reading]) -> bool:
        weights = np.reshape([reading.weights for reading in readings], (-1, len(REGIONS)))
        return bool(((weights > 0).sum(axis=0) >= FEWEST_FACES).all())

    @classmethod
    def fit(cls, readings: Sequence[Reading], name: str) -> Self:
        lightness = np.array([reading.lightness for reading in readings])
        axis, offset = first_component(np.array([reading.colour for reading in readings]), lightness)
        forehead, left, right = (
            RegionModel.fit(bases[weights > 0], lightness[weights > 0])
            for bases, weights in _by_region(readings)
        )
        return cls(name, len(readings), tuple(axis.tolist()), offset, (forehead, left, right))

    def rsr(self, readings: Sequence[Reading]) -> Floats:
        colours = np.reshape([reading.colour for reading in readings], (-1, 3))
        return np.asarray(colours @ self.rsr_axis + self.rsr_offset)

    def sreds(self, readings: Sequence[Reading]) -> Floats:
        regions = zip(self.regions, _by_region(readings), strict=True)
        return np.asarray(sum(model.score(bases) * weights for model, (bases, weights) in regions))

    def save(self, path: Path) -> None:
        write_json(path, {"format": FORMAT, **dataclasses.asdict(self)})

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path, FORMAT)
        if "regions" not in stored:
            raise InputError(
                f"{path} is not a SREDS model. Make one with: cropaudit faces import --save-sreds"
            )
        try:
            return TypeAdapter(cls).validate_python(stored)
        except ValidationError as error:
            raise invalid(error, str(path)) from None


def starter_model() -> RelativeModel:
    """For a set that is too small for a model of its own."""
    return RelativeModel.load(Path(__file__).with_name("starter-sreds.json"))


def _by_region(readings: Sequence[Reading]) -> list[tuple[Floats, Floats]]:
    bases = np.reshape([reading.diffuse for reading in readings], (-1, len(REGIONS), 3))
    weights = np.reshape([reading.weights for reading in readings], (-1, len(REGIONS)))
    return list(zip(bases.swapaxes(0, 1), weights.T, strict=True))
