import dataclasses
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cropaudit.core.geometry import Box, Size
from cropaudit.errors import InputError
from cropaudit.faces.framing import frame, framed_box
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces, save_faces
from tests.planted import draw_set


def test_a_set_reads_back_whole_and_is_found_under_pairs():
    faces = draw_set("pairs/mine", each=1)
    first = dataclasses.replace(
        faces.faces[0], id="=1+1", ita=-12.5, doubtful=True, neighbour=2, category=None
    )
    noted = [dataclasses.replace(face, extra={"note": "@a, b"}) for face in (first, *faces.faces[1:])]
    changed = dataclasses.replace(faces, faces=tuple(noted))
    save_faces(changed)
    assert load_faces("mine") == changed


def test_a_newer_set_is_refused():
    path = draw_set("mine", each=1).folder / "set.json"
    path.write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer than this cropaudit"):
        load_faces("mine")


def test_pictures_must_be_the_recorded_ones_inside_the_set():
    faces = draw_set("mine", each=1)
    first, second = faces.faces[:2]
    with pytest.raises(InputError, match="lies outside"):
        picture_paths(faces, [dataclasses.replace(first, file="../secret.png")])
    (faces.folder / second.file).replace(faces.folder / first.file)
    with pytest.raises(InputError, match="wrong checksum"):
        picture_paths(faces, [first])
    with pytest.raises(InputError, match="is missing"):
        picture_paths(faces, [second])


def test_starter_is_the_pinned_set_without_the_young_faces(assets):
    starter = load_faces("starter")
    assert len(picture_paths(starter)) == 190
    young = {f"female-{n}" for n in (42, 68, 82, 92, 97)} | {f"male-{n}" for n in (5, 21, 63, 87, 98)}
    assert not young & {face.id for face in starter.faces}
    assert {face.label_source for face in starter.faces} == {"model-labelled"}
    assert min(Counter((face.gender, face.category) for face in starter.faces).values()) >= 10


@given(st.integers(0, 120), st.integers(0, 100), st.integers(30, 100))
def test_framing_puts_any_face_in_one_place(left, top, height):
    face, portrait = Box(left, top, height * 3 // 4, height), Size(116, 177)
    picture = Image.new("RGB", (220, 220))
    picture.paste("red", (face.left + 10, face.top + 10, face.right + 10, face.bottom + 10))
    face = face._replace(left=left + 10, top=top + 10)
    rows, columns = np.nonzero(np.asarray(frame(picture, face, portrait))[..., 0] > 128)
    seen = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert seen == pytest.approx(framed_box(face, portrait).corners, abs=3)
