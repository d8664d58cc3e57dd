import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pillow_heif
import pytest
from PIL import Image, ImageEnhance

from cropaudit import progress
from cropaudit.assets import cache_folder
from cropaudit.core.geometry import Box
from cropaudit.faces import detection
from cropaudit.library.memory import FILE
from cropaudit.library.placing import overlap
from cropaudit.library.reading import read_library
from tests.library.photographs import SIZE, boxes_of, make_folder, photograph, save, write_boxes

PHOTOS = Path("photos")


@pytest.fixture
def searched(assets, monkeypatch):
    """The size of each picture that the real detector is given."""
    sizes, find_all = [], detection.Detector.find_all
    monkeypatch.setattr(
        detection.Detector, "find_all", lambda self, image: sizes.append(image.size) or find_all(self, image)
    )
    return sizes


def test_every_file_of_an_untidy_folder_is_used_or_listed(assets):
    truth = make_folder(PHOTOS, 1)
    image, truth["2024/trip/phone.jpg"] = photograph(1)
    exif = Image.Exif()
    exif[0x0112] = 6
    save(image.transpose(Image.Transpose.ROTATE_90), PHOTOS / "2024/trip/phone.jpg", exif=exif)
    image, truth["iphone.HEIC"] = photograph(2)
    pillow_heif.from_pillow(image).save(PHOTOS / "iphone.HEIC", quality=80)
    image, truth["panorama.png"] = photograph(3, size=(2400, 240), places=[(2200, 20)])
    save(image, PHOTOS / "panorama.png")
    image, truth["old.jpg"] = photograph(4)
    save(image.convert("L"), PHOTOS / "old.jpg")
    for name, size in (("sky.png", SIZE), ("dot.png", (1, 1)), ("line.png", (900, 1))):
        save(Image.new("RGB", size, "skyblue"), PHOTOS / name)
        truth[name] = []
    shutil.copy(PHOTOS / "p0.jpg", PHOTOS / "copy of p0.jpg")
    (PHOTOS / "cut.jpg").write_bytes((PHOTOS / "p0.jpg").read_bytes()[:5000])
    (PHOTOS / "empty.jpg").touch()
    (PHOTOS / "empty too.jpg").touch()
    (PHOTOS / "gone.jpg").symlink_to("nowhere.jpg")
    (PHOTOS / "notes.txt").write_text("Not a picture.")
    save(image, PHOTOS / "runs/first/figure.png")
    (PHOTOS / "runs/first/run.json").write_text("{}")
    before = {path: path.lstat().st_mtime_ns for path in PHOTOS.rglob("*")}

    library = read_library(PHOTOS, workers=2)

    assert list(found := boxes_of(library)) == sorted(truth)
    for file, boxes in truth.items():
        assert all(overlap(*pair) > 0.7 for pair in zip(found[file], boxes, strict=True)), file
    assert {one.file: one.reason for one in library.skipped} == {
        "copy of p0.jpg": "it is the same file as p0.jpg",
        "cut.jpg": "the file is truncated",
        "empty.jpg": "it is empty",
        "empty too.jpg": "it is empty",
        "gone.jpg": "it cannot be read: no such file or directory",
    }
    assert [photo.file for photo in library.photos if photo.faces and photo.monochrome] == ["old.jpg"]
    faces = [face for photo in library.photos for face in photo.faces]
    assert len({face.id for face in faces}) == len({face.identity for face in faces}) == 9
    assert not any(face.category or face.ita for face in faces)
    assert {path: path.lstat().st_mtime_ns for path in PHOTOS.rglob("*")} == before


def test_a_subfolder_that_cannot_be_opened_is_listed(monkeypatch):
    labels = write_boxes(make_folder(PHOTOS, 1))
    (PHOTOS / "locked").mkdir()
    scandir = os.scandir

    def refuse(path):
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    library = read_library(PHOTOS, labels, ["box_of=face"])
    assert (len(library.photos), [one.file for one in library.skipped]) == (1, ["locked/"])


def test_faces_are_found_once_and_keep_their_names(searched, monkeypatch):
    make_folder(PHOTOS, 2)
    first = read_library(PHOTOS)
    assert read_library(PHOTOS) == first
    assert len(searched) == 2
    (PHOTOS / "p0.jpg").unlink()
    (PHOTOS / "p1.jpg").rename(PHOTOS / "z.jpg")
    save(photograph(5)[0], PHOTOS / "a.jpg")
    moved = read_library(PHOTOS).photos[1]
    assert len(searched) == 3
    assert [(f.id, f.identity) for f in moved.faces] == [(f.id, f.identity) for f in first.photos[1].faces]
    monkeypatch.setattr(detection, "VERSION", "another")
    read_library(PHOTOS)
    assert len(searched) == 5


def test_an_interrupted_search_resumes(searched, monkeypatch):
    make_folder(PHOTOS, 3)
    find_all = detection.Detector.find_all

    def interrupted(self, image):
        if len(searched) == 2:
            raise KeyboardInterrupt
        return find_all(self, image)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(detection.Detector, "find_all", interrupted)
        read_library(PHOTOS, workers=1)
    assert len(read_library(PHOTOS).photos) == len(searched) == 3


@pytest.mark.parametrize("fault", ["damaged", "newer", "no folder"])
def test_a_cache_that_cannot_be_used_stops_nothing(fault, capfd):
    truth = make_folder(PHOTOS, 1)
    if fault == "no folder":
        cache_folder().touch()
    else:
        cache_folder().mkdir()
        with closing(sqlite3.connect(cache_folder() / FILE)) as database:
            database.execute("PRAGMA user_version = 99")
    if fault == "damaged":
        (cache_folder() / FILE).write_text("No database. " * 50)
    with progress.showing():
        assert boxes_of(read_library(PHOTOS, write_boxes(truth), ["box_of=face"])) == truth
    assert "will not be remembered" in capfd.readouterr().err


def test_near_copies_share_identities_and_other_people_in_the_same_place_do_not():
    image, boxes = photograph(0)
    others, their_boxes = photograph(0, people=(6, 9))
    versions = {
        "original": (image, boxes),
        "half": (image.reduce(2), [Box(*(side // 2 for side in box)) for box in boxes]),
        "brighter": (ImageEnhance.Brightness(image).enhance(1.2), boxes),
        "cropped": (image.crop((200, 0, *SIZE)), [boxes[1]._replace(left=boxes[1].left - 200)]),
        "others": (others, their_boxes),
        "elsewhere": photograph(1),
    }
    for name, (version, _) in versions.items():
        save(version, PHOTOS / f"{name}.jpg", quality=70)
    labels = write_boxes({f"{name}.jpg": own for name, (_, own) in versions.items()})
    library = read_library(PHOTOS, labels, ["box_of=face"])
    people = {photo.file[:-4]: [face.identity for face in photo.faces] for photo in library.photos}
    assert people["original"] == people["half"] == people["brighter"]
    assert people["cropped"] == people["original"][1:]
    assert len({name for own in people.values() for name in own}) == 6
    assert read_library(PHOTOS, labels, ["box_of=face"]) == library

    rows = labels.read_text().splitlines()
    labels.write_text("\n".join([f"{rows[0]},person", *rows[1:3], f"{rows[3]},Ada", *rows[4:]]))
    named = read_library(PHOTOS, labels, ["box_of=face"]).photos
    assert [photo.file for photo in named if photo.faces[0].identity == "Ada"] == [
        "brighter.jpg",
        "half.jpg",
        "original.jpg",
    ]
