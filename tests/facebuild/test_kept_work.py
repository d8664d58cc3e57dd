"""What people corrected in a set outlasts imports, and faces with no colour get no tone."""

import shutil
from dataclasses import replace
from pathlib import Path

from PIL import ImageOps

from cropaudit.facebuild.importing import import_faces
from cropaudit.faces.set_files import load_faces, save_faces


def test_corrections_wait_for_a_picture_that_is_away(photos):
    folder = photos({"a.jpg": "male-4", "b.jpg": "male-13", "c.jpg": "male-14"})
    Path("labels.csv").write_text("file,glasses\na.jpg,no\nb.jpg,no\nc.jpg,no\n")

    def imported():
        import_faces(folder, Path("set"), Path("labels.csv"))
        return load_faces("set")

    first, second, third = (made := imported()).faces
    category = 5 - first.category
    first = replace(
        first, id="ann", category=category, extra={**first.extra, "mood": "calm", "glasses": "yes"}
    )
    save_faces(replace(made, faces=(first, third)))
    for name in ("a.jpg", "b.jpg"):
        shutil.move(folder / name, name)
    for _ in range(2):
        assert [face.id for face in imported().faces] == ["c"]
    for name in ("a.jpg", "b.jpg"):
        shutil.move(name, folder / name)
    back, other = imported().faces
    assert (back.id, back.category, back.extra["mood"], back.extra["glasses"]) == (
        "ann",
        category,
        "calm",
        "yes",
    )
    assert other.id == "c" != second.id


def test_a_black_and_white_face_gets_no_tone(photos, portrait):
    grey = portrait("male-13").convert("L")
    badged = portrait("male-14").convert("L").convert("RGB")
    badged.paste("red", (200, 150, 300, 190))
    toned = ImageOps.colorize(grey, "#1a1008", "#fff4e0", "#967850")
    built = import_faces(photos({"a.jpg": toned, "b.jpg": badged, "c.jpg": "male-4"}), Path("set"))
    assert [face.category is None for face in built.faces.faces] == [True, True, False]
