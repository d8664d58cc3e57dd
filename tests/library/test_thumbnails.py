import shutil
from pathlib import Path

import pytest
from PIL import Image

from cropaudit.core.geometry import Box
from cropaudit.errors import InputError
from cropaudit.library.placing import overlap
from cropaudit.library.reading import read_library
from cropaudit.library.thumbnails import match_thumbnails
from cropaudit.locate import recover
from tests.library.photographs import SIZE, make_folder, photograph, save, write_boxes

PHOTOS, THUMBS = Path("photos"), Path("thumbs")
SQUARE, WIDE, CLOSE = Box(120, 0, 320, 320), Box(0, 40, 480, 252), Box(280, 40, 150, 150)


def read(boxes):
    return read_library(PHOTOS, write_boxes(boxes), ["box_of=face"])


def cut(seed, box, name):
    size = (120, round(120 * box.height / box.width))
    save(photograph(seed)[0].resize(size, Image.Resampling.LANCZOS, box.corners), THUMBS / name, quality=80)


@pytest.fixture
def compared(monkeypatch):
    """Grows with each comparison in full."""
    calls, recover_box = [], recover.recover_box
    monkeypatch.setattr(recover, "recover_box", lambda *given: calls.append(1) or recover_box(*given))
    return calls


def test_thumbnails_are_matched_by_name_or_pixels_and_the_rest_are_listed(compared):
    library = read(make_folder(PHOTOS, 8))
    made = {
        "p0-120x120.jpg": (0, SQUARE),
        "og/p0.jpg.webp": (0, WIDE),
        "thumb_p1.jpg": (1, SQUARE),
        "p2/small.png": (2, WIDE),
        "9f3c.jpg": (3, SQUARE),
        "77ab.jpg": (4, WIDE),
        "c01d.jpg": (5, CLOSE),
        "p7.jpg": (6, SQUARE),
    }
    for name, (seed, box) in made.items():
        cut(seed, box, name)
    cut(20, SQUARE, "p1-stranger.jpg")
    save(Image.new("RGB", (120, 120), "white"), THUMBS / "blank.png")
    save(Image.new("RGB", (1, 1)), THUMBS / "pixel.gif")
    shutil.copy(THUMBS / "9f3c.jpg", THUMBS / "again.jpg")
    (THUMBS / "broken.jpg").write_text("<html>Not found</html>")

    matched, skipped = match_thumbnails(library, THUMBS)

    assert {one.file: one.photo for one in matched} == {
        name: f"p{seed}.jpg" for name, (seed, _) in made.items()
    }
    assert all(overlap(one.box, made[one.file][1]) > 0.97 and one.size.width == 120 for one in matched)
    assert [one.file for one in skipped] == [
        "again.jpg",
        "blank.png",
        "broken.jpg",
        "p1-stranger.jpg",
        "pixel.gif",
    ]
    assert len(made) <= (calls := len(compared)) < 2 * len(made)
    assert match_thumbnails(library, THUMBS) == (matched, skipped)
    assert len(compared) == calls


def test_a_thumbnail_that_two_originals_hold_needs_its_name():
    boxes = make_folder(PHOTOS, 2)
    save(photograph(0)[0].crop((100, 0, *SIZE)), PHOTOS / "trimmed.jpg", quality=92)
    boxes["trimmed.jpg"] = [boxes["p0.jpg"][1]._replace(left=boxes["p0.jpg"][1].left - 100)]
    save(photograph(1)[0].reduce(2), PHOTOS / "smaller.jpg", quality=92)
    boxes["smaller.jpg"] = [Box(*(side // 2 for side in box)) for box in boxes["p1.jpg"]]
    cut(0, SQUARE, "a.jpg")
    cut(0, SQUARE._replace(left=130), "trimmed_sq.jpg")
    cut(1, SQUARE, "b.jpg")
    matched, (doubtful,) = match_thumbnails(read(boxes), THUMBS)
    assert {one.file: one.photo for one in matched} == {"b.jpg": "p1.jpg", "trimmed_sq.jpg": "trimmed.jpg"}
    assert (doubtful.file, doubtful.reason) == ("a.jpg", "it could be cut from p0.jpg or trimmed.jpg")


def test_thumbnails_among_the_originals_are_refused():
    library = read(make_folder(PHOTOS / "small", 1))
    with pytest.raises(InputError, match="inside the library"):
        match_thumbnails(library, PHOTOS / "small")
