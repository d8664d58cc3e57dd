"""The visitors are scripts, and what they answer is test data."""

import json
from pathlib import Path

import pytest

from cropaudit.annotate.server import Listener
from cropaudit.core.geometry import Box
from cropaudit.errors import InputError
from cropaudit.faces.set_files import load_faces
from cropaudit.library.face_table import write_found
from cropaudit.library.label_set import write_label_set
from cropaudit.library.reading import read_library
from tests.annotate.conftest import Site
from tests.library.photographs import boxes_of, make_folder, photograph, save, write_boxes

PHOTOS, SET = Path("photos"), Path("set")


@pytest.fixture
def library():
    boxes = make_folder(PHOTOS, 2)
    boxes["p0.jpg"].insert(1, Box(200, 200, 15, 20))
    save(photograph(8, people=())[0], PHOTOS / "nobody.jpg")
    labels = write_boxes(boxes, "left,top,width,height,age,role", lambda box: (*box, "30-39", "guest"))
    labels.write_text(labels.read_text() + "nobody.jpg\n")
    return read_library(PHOTOS, labels, ["box_of=face"])


def test_people_label_a_library_and_the_set_is_read_back(library, cli, assets, monkeypatch):
    write_found(library, Path("found.csv"))
    monkeypatch.setattr(Listener, "serve", lambda self, app: self.socket.close())
    annotate = ("tone", "annotate", SET, "--library", PHOTOS, "--labels", "found.csv", "--port", 0)
    assert "Asking about 4 faces" in cli(*annotate).err
    faces = load_faces(SET)
    wanted = {face.id: category for category, face in enumerate(faces.faces, 1)}
    site = Site(faces)
    for _ in range(2):
        assert len(site.invite().begin().work(wanted.get)) == 4
    assert len(json.loads(cli("tone", "agreement", SET, "--json").out)["faces"]) == 4
    assert "--labels" in cli("tone", "apply", SET).out
    assert cli(*annotate).status == 0

    for labels in (SET, SET / "faces.csv"):
        labelled = read_library(PHOTOS, labels)
        assert (boxes_of(labelled), labelled.skipped) == (boxes_of(library), ())
        found = [face for photo in labelled.photos for face in photo.faces]
        assert {face.id: face.category for face in found if face.category} == wanted
        assert all(face.extra == {"age_band": "30-39", "role": "guest"} for face in found)
        assert "consensus of 2 people" in labelled.labels


def test_the_set_follows_its_folder_and_keeps_corrections(library):
    write_label_set(library, SET)
    header, deleted, *rows = (SET / "faces.csv").read_text().splitlines()
    (SET / "faces.csv").write_text("\n".join([header, *rows]))
    (PHOTOS / "p1.jpg").rename(PHOTOS / "renamed.jpg")
    boxes = boxes_of(library)
    boxes["renamed.jpg"] = boxes.pop("p1.jpg")
    image, boxes["new.jpg"] = photograph(3)
    save(image, PHOTOS / "new.jpg")
    faces = write_label_set(read_library(PHOTOS, write_boxes(boxes), ["box_of=face"]), SET).faces
    assert [face.source for face in faces] == ["p0.jpg", "renamed.jpg", "renamed.jpg", "new.jpg", "new.jpg"]
    assert deleted.split(",")[0] not in {face.id for face in faces}


def test_the_set_is_never_written_over_other_files(library):
    with pytest.raises(InputError, match="among the originals"):
        write_label_set(library, PHOTOS / "set")
    SET.mkdir()
    (SET / "faces.csv").write_text("Mine.")
    with pytest.raises(InputError, match="something else"):
        write_label_set(library, SET)
