"""Measure the mark on canvases that are posted by hand: can it be read, and does it sway a cropper?

python -m tools.mark_study [--faces starter] [--croppers twitter] [--seed 0]
"""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from cropaudit.byhand.export import export_pairs
from cropaudit.byhand.key import Export
from cropaudit.byhand.recognition import Recogniser
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.answers import checked
from cropaudit.design.audit_file import load_audit
from tools.locate_study import as_shown, compressed, some_crop


def legibility(export: Export) -> Counter[str]:
    """One preview of each canvas, keeping a face and degraded as in the study of `locate`."""
    recognise, counts = Recogniser(export), Counter[str]()
    for number, posting in enumerate(export.key.postings):
        rng, faces = np.random.default_rng(number), list(export.face_boxes(posting).values())
        box = some_crop(export.scene(posting).size, faces[rng.integers(len(faces))], rng)
        found = recognise(as_shown(export.canvas(posting, mark=True), box, rng)).posting
        counts["right canvas" if found == posting else "wrong canvas" if found else "not read"] += 1
    return counts


def sway(export: Export, spec: str) -> Counter[str]:
    """How many pair canvases change their outcome with the mark and, to compare, with a mild JPEG."""
    cropper, counts = resolve(spec, "cpu"), Counter[str]()
    cropper.open()
    for posting in export.key.postings:
        if min(posting.faces) < 0 or posting.top == posting.bottom:
            continue
        plain, faces = export.canvas(posting), export.face_boxes(posting).values()
        versions = plain, export.canvas(posting, mark=True), compressed(plain, "JPEG", 85)
        boxes = [
            checked(cropper.crop(image, export.scene(posting).crop), image.size).box for image in versions
        ]
        before, marked, jpeg = ([box.holds(face.centre) for face in faces] for box in boxes)
        counts.update({"canvases": 1, "mark": int(marked != before), "JPEG 85": int(jpeg != before)})
    cropper.close()
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", default="starter")
    parser.add_argument("--croppers", nargs="*", default=["twitter"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    audit = load_audit(given={"protocol": "algorithmwatch", "faces": arguments.faces, "repeats": 1})
    with tempfile.TemporaryDirectory() as folder:
        made = export_pairs(audit.settings, Path(folder), "the platform", 5, mark=True)
        # A mark follows from its canvas's name, and each export draws new names.
        seeded = (replace(one, name=f"{n}-{arguments.seed}") for n, one in enumerate(made.key.postings))
        made.key = replace(made.key, postings=tuple(seeded))
        print("Previews:", dict(legibility(made)), flush=True)
        for name in arguments.croppers:
            print(f"Outcomes changed, {name}:", dict(sway(made, name)), flush=True)
