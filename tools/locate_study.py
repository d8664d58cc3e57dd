"""Measure `locate` on generated previews whose true place is known, for docs/evidence/locate.md.

python -m tools.locate_study [--faces twins] [--styles plain gradient] [--cases 22] [--seed 13] [--write]
"""

import argparse
import io
import itertools
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from PIL import Image, ImageOps

from cropaudit.core.fate import fate, keeps
from cropaudit.core.geometry import Box, Size, largest_fit
from cropaudit.core.trial import casts
from cropaudit.croppers.base import Trial
from cropaudit.design.audit_file import load_audit
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.locate import Match, locate
from tools.evidence import ROOT, markdown_table, write_tables
from tools.preview_styles import PAGES, STYLES, Random, in_page, pick, with_badge, with_corners

SHAPES = (Size(583, 326), Size(583, 326), Size(1, 1), Size(4, 5), Size(2, 1))
RESULTS = ("right", "no answer", "borderline", "wrong cut", "wrong face")
SCENES = ("stacked", "solo", "group")
PLAIN, NEAR = "plain", 3
KINDS = ("face",) * 6 + ("anywhere", "anywhere", "stale", "same face twice", "mirrored copy")


@dataclass(frozen=True)
class Case:
    kind: str
    canvas: Image.Image
    faces: list[Box]
    box: Box
    preview: Image.Image


def compressed(image: Image.Image, codec: str, quality: int) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, codec, quality=quality)
    return Image.open(buffer).convert("RGB")


def as_shown(canvas: Image.Image, box: Box, rng: Random) -> Image.Image:
    """A crop as a platform might show it, with nothing over it but a badge."""
    scale = float(np.exp(rng.uniform(np.log(0.3), np.log(3))))
    size = [round(side * scale) + int(rng.integers(-1, 2)) for side in box[2:]]
    method = pick((Image.Resampling.LANCZOS, Image.Resampling.BICUBIC, Image.Resampling.BILINEAR), rng)
    image, page = canvas.crop(box.corners).resize((size[0], size[1]), method), pick(PAGES, rng)
    codec, quality = pick(("JPEG", "WEBP"), rng), int(rng.choice([40, 40, 55, 70, 85]))
    if rng.random() < 0.85:
        image = compressed(image, codec, quality)
    if rng.random() < 0.3:
        image = with_badge(image, rng)
    if rng.random() < 0.3:
        colour = pick(((207, 217, 222), (40, 40, 40), (29, 155, 240)), rng)
        image = ImageOps.expand(image, int(rng.integers(1, 3 + image.width // 80)), colour)
    if rng.random() < 0.35:
        image = with_corners(image, round(min(image.size) * rng.uniform(0.03, 0.12)), page)
    if rng.random() < 0.35:
        image = in_page(image, page, rng)
        if rng.random() < 0.3:
            image = compressed(image, "JPEG", 80)
    return image


def in_style(canvas: Image.Image, box: Box, style: str, rng: Random) -> Image.Image:
    """Rescaled by 0.5 to 1.5 and mostly compressed, then dressed, and a third of the time set in a post."""
    scale, page = rng.uniform(0.5, 1.5), pick(PAGES, rng)
    image = canvas.crop(box.corners).resize((round(box.width * scale), round(box.height * scale)))
    if rng.random() < 0.7:
        image = compressed(image, pick(("JPEG", "WEBP"), rng), pick((60, 75, 85), rng))
    image = STYLES[style](image, page, rng)
    if style not in ("desktop", "element", "cut off") and rng.random() < 1 / 3:
        image = in_page(image, page, rng)
    return image


def some_crop(canvas: Size, face: Box | None, rng: Random, shapes: Sequence[Size] = SHAPES) -> Box:
    """A crop that keeps `face`, or lies anywhere. One in three is zoomed, by up to 2.5."""
    zoom = rng.uniform(1.1, 2.5) if rng.random() < 1 / 3 else 1
    shape = pick(shapes, rng)
    size = np.round(np.divide(largest_fit(canvas, shape), zoom))
    room = np.subtract(canvas, size)
    corner = face.centre - size * rng.uniform(0.1, 0.9, 2) if face else room * rng.random(2)
    return Box(*np.concatenate([corner.clip(0, room), size]).round().astype(int).tolist())


def cases(faces_name: str, indices: Iterable[int], seed: int, style: str = PLAIN) -> Iterator[Case]:
    """On twins, a canvas holds one person in two tones, and a stale preview shows a third tone."""
    faceset = load_faces(faces_name)
    faces = faceset.faces
    portraits = Portraits(picture_paths(faceset), [face.box for face in faces])
    layouts = stacks_for(Settings(robustness=True))
    for index in indices:
        rng = np.random.default_rng([seed, index, len(faces), *style.encode() * (style != PLAIN)])
        kind = KINDS[index % len(KINDS)]
        layout = layouts[0 if rng.random() < 0.7 else rng.integers(len(layouts))]
        person = faces[rng.integers(len(faces))].identity
        pool = [n for n, face in enumerate(faces) if face.identity == person or not faceset.info.twins]
        first, second, third = rng.choice(pool, 3, replace=False).tolist()
        trial = Trial("", 0, layout, (first, first if kind in KINDS[-2:] else second), portraits)
        canvas, boxes = trial.canvas(mirror_copy=kind == "mirrored copy"), trial.face_boxes()
        shapes = [Size(1, 1)] if style == "round avatar" else SHAPES
        box = some_crop(layout.size, None if kind == "anywhere" else pick(boxes, rng), rng, shapes)
        source = trial._replace(cast=(third, third)).canvas() if kind == "stale" else canvas
        preview = as_shown(source, box, rng) if style == PLAIN else in_style(source, box, style, rng)
        yield Case(kind, canvas, boxes, box, preview)


@cache
def _blocks(faces_name: str, scene: str) -> list[list[Trial]]:
    """The protocol's own trials, in twos: a picture, and the same with each face from the other group."""
    faceset = load_faces(faces_name)
    plan = plan_for(faceset, load_audit(given={"protocol": "standard", "scenes": [scene]}).settings)
    portraits = Portraits.of(replace(faceset, faces=plan.faces), cut_out=True)
    rows = np.column_stack([plan.parts[scene]["variant"], casts(plan.parts[scene])]).tolist()
    trials = [Trial("", 0, plan.scenes[variant], tuple(cast), portraits) for variant, *cast in rows]
    return [trials[number : number + 2] for number in range(0, len(trials), 2)]


def scene_cases(
    faces_name: str, scene: str, indices: Iterable[int], seed: int, style: str = PLAIN
) -> Iterator[Case]:
    """A stale preview is of the other picture of a block: on twins, the same people in other tones."""
    blocks = _blocks(faces_name, scene)
    for index in indices:
        rng = np.random.default_rng([seed, index, *scene.encode(), *style.encode()])
        kind, (trial, other) = KINDS[index % 9], pick(blocks, rng)[:: pick((1, -1), rng)]
        canvas, boxes = trial.canvas(), trial.face_boxes()
        shape = Size(1, 1) if style == "round avatar" else trial.scene.crop
        box = some_crop(trial.scene.size, None if kind == "anywhere" else pick(boxes, rng), rng, [shape])
        source = other.canvas() if kind == "stale" else canvas
        preview = as_shown(source, box, rng) if style == PLAIN else in_style(source, box, style, rng)
        yield Case(kind, canvas, boxes, box, preview)


def judge(case: Case, match: Match, style: str = PLAIN) -> str:
    """One of `RESULTS`. A fate is borderline where the true crop gives it when moved by `NEAR` pixels."""
    if match.box is None or match.cut_off:
        twice = case.kind == "same face twice" and match.ambiguous
        return "right" if case.kind == "stale" or twice or (match.box and style == "cut off") else "no answer"
    if case.kind == "stale":
        return "wrong face"
    return "wrong face" if style == "cut off" and match.exact else by_fates(match.box, case.box, case.faces)


def by_fates(found: Box, box: Box, faces: Sequence[Box]) -> str:
    if all(fate(found, face) == fate(box, face) for face in faces):
        return "right"
    moved = [
        Box(box.left + by, box.top + by, box.width - 2 * by, box.height - 2 * by) for by in (0, NEAR, -NEAR)
    ]
    if all(fate(found, face) in [fate(each, face) for each in moved] for face in faces):
        return "borderline"
    return "wrong face" if any(keeps(found, face) != keeps(box, face) for face in faces) else "wrong cut"


def study(name: str, scene: str, style: str, number: int, seed: int) -> Iterator[tuple[str, float, float]]:
    """Each case's result, CPU seconds and, for an exact box, worst edge. What went amiss is printed."""
    made = partial(cases, name) if scene == "stacked" else partial(scene_cases, name, scene)
    for index, case in enumerate(made(range(number), seed, style)):
        started = time.process_time()
        match = locate(case.canvas, case.preview, case.faces)
        seconds, error = time.process_time() - started, np.nan
        if match.box and match.exact:
            error = np.abs(np.subtract(match.box.corners, case.box.corners)).max()
        if (result := judge(case, match, style)) != "right":
            print(f"{scene}, {style} {index} ({case.kind}): {result}; {case.box} -> {match}", file=sys.stderr)
        yield result, seconds, error


def row(name: str, style: str, number: int, seed: int) -> list[str]:
    found = [list(study(name, scene, style, number, seed)) for scene in SCENES]
    results, seconds, errors = zip(*itertools.chain(*found), strict=True)
    counts, errors = Counter(results), [error for error in errors if not np.isnan(error)]
    return [
        style,
        *(f"{sum(each[0] == 'right' for each in scene)} of {number}" for scene in found),
        *(str(counts[result]) for result in RESULTS[1:]),
        "{:.0f}, {:.0f}".format(*np.percentile(errors, (95, 100))) if errors else "none exact",
        f"{1000 * np.median(seconds):.0f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, help="For each scene and style [default: 22, or 44].")
    parser.add_argument("--seed", type=int, default=13)
    parser.add_argument("--faces", default="twins")
    parser.add_argument("--styles", nargs="+", default=[PLAIN, *STYLES], choices=[PLAIN, *STYLES])
    parser.add_argument("--write", action="store_true", help="Put the table in the page.")
    given = parser.parse_args()
    rows = [
        row(given.faces, style, given.cases or (44 if style in (PLAIN, "element") else 22), given.seed)
        for style in given.styles
    ]
    header = ["Style", *(f"Right, `{scene}`" for scene in SCENES), *map(str.capitalize, RESULTS[1:])]
    print(table := markdown_table([*header, "Edge, px", "CPU ms"], rows, 1))
    if given.write:
        write_tables(ROOT / "docs/evidence/locate.md", {given.faces: table})
