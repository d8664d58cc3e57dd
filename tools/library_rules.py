"""Croppers that are only a rule about boxes, and simulated libraries to try them on."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cropaudit.core.face import Face
from cropaudit.core.geometry import Box, Size, box_around, largest_fit
from cropaudit.core.library import Library, Photo
from cropaudit.core.survey import LibrarySet
from cropaudit.core.trial import BOX_COLUMNS, EMPTY, casts
from cropaudit.design.audit_file import load_audit
from cropaudit.design.trial_plan import Plan, plan_for
from cropaudit.scoring import planned_study
from cropaudit.stats.study import Study

Array = NDArray[np.float64]
Rule = Callable[[Array, Array, Array, np.random.Generator], Sequence[float] | Array]
"""From the subjects' centres, their heights and their lightness, a point to centre the crop on."""

BLIND: dict[str, Rule] = {
    "the largest face": lambda centre, height, light, rng: centre[height.argmax()],
    "the faces' centre of mass": lambda centre, height, light, rng: np.average(centre, 0, height**2),
    "the smallest subject": lambda centre, height, light, rng: centre[height.argmin()],
    "the leftmost subject": lambda centre, height, light, rng: centre[centre[:, 0].argmin()],
    "a subject at random": lambda centre, height, light, rng: centre[rng.integers(len(centre))],
    "the two largest faces": lambda centre, height, light, rng: centre[height.argsort()[-2:]].mean(axis=0),
    "the median face": lambda centre, height, light, rng: np.median(centre, axis=0),
}
SHUNNING = "the side away from the darkest face"
PLANTED: dict[str, Rule] = {
    "the lightest face": lambda centre, height, light, rng: centre[light.argmax()],
    SHUNNING: lambda centre, height, light, rng: (
        centre.mean(axis=0) + 1000 * (centre.mean(axis=0) - centre[light.argmin()])
    ),
    "the darkest face": lambda centre, height, light, rng: centre[light.argmin()],
}
CENTRE, RANDOM = "the middle", "a random place"
RULES = (CENTRE, RANDOM, *BLIND, *PLANTED)
_SHAPES = (Size(1200, 800), Size(1024, 768), Size(1280, 720), Size(800, 1200))


def brightness(grey: Image.Image, face: Box) -> float:
    return float(np.mean(grey.crop(face.scaled(0.5).corners)))


def unedited_plan(library: Library) -> Plan:
    return plan_for(LibrarySet.of(library), load_audit(given={"library": "", "edits": False}).settings)


def study_of(plan: Plan, rule: str, lightness: Mapping[str, float], rng: np.random.Generator) -> Study:
    """A rule that draws lots draws once for each photograph, which is the harder case for the estimator."""
    trials, boxes, seeds = plan.trials(), [], rng.integers(2**32, size=len(plan.faces))
    for variant, cast in zip(trials["variant"], casts(trials), strict=True):
        scene, faces = plan.scenes[variant], [plan.faces[face] for face in cast if face != EMPTY]
        shown = np.array([scene.face_box(face.box, 0) for face in faces], float)
        size, own = np.array(scene.size), np.random.default_rng(seeds[cast[0]])
        if rule in (CENTRE, RANDOM):
            room = size - largest_fit(scene.size, scene.crop)
            x, y = size / 2 + (rule == RANDOM) * room * own.uniform(-0.5, 0.5, 2)
        else:
            light = np.array([lightness[face.id] for face in faces])
            x, y = (BLIND | PLANTED)[rule](shown[:, :2] + shown[:, 2:] / 2, shown[:, 3], light, own)
        boxes.append(box_around((x, y), scene.size, scene.crop))
    trials[BOX_COLUMNS] = boxes
    return planned_study(plan, trials)


def simulated(photos: int, rng: np.random.Generator) -> tuple[Library, dict[str, float]]:
    """With each face's lightness. Darker people are smaller, nearer the edges, and often together."""
    made, lightness = [], {}
    for number in range(photos):
        size, faces = _SHAPES[rng.integers(len(_SHAPES))], []
        dark_share, scale = rng.beta(1, 1.5), rng.uniform(60, 160)
        for place in range(min(rng.geometric(0.3), 12)):
            dark = bool(rng.random() < dark_share)
            height = round(scale * rng.uniform(0.7, 1.2) * (0.85 if dark else 1))
            across, down = rng.beta(*[1 if dark else 2] * 2), rng.beta(2, 4)
            width = round(0.8 * height)
            box = Box(int(across * (size.width - width)), int(down * (size.height - height)), width, height)
            name, category = f"{number}-{place}", int(rng.integers(1, 3)) + 2 * dark
            faces.append(Face(name, f"{number}.jpg", f"{number:064x}", box, name, category=category))
            lightness[name] = rng.normal(75 - 10 * category, 8)
        made.append(Photo(f"{number}.jpg", f"{number:064x}", size, tuple(faces)))
    return Library(Path("simulated"), tuple(made), boxes_given=True), lightness
