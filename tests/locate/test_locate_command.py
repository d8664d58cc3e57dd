import json

import numpy as np
from PIL import Image


def test_a_line_for_each_preview_even_after_one_that_cannot_be_read(cli, tmp_path):
    patch = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 15, 3), np.uint8)).resize(
        (300, 400)
    )
    canvas = Image.new("RGB", (300, 1200), "white")
    canvas.paste(patch, (0, 800))
    canvas.save("canvas.png")
    canvas.crop((0, 900, 300, 1070)).resize((450, 255)).save("kept.jpg")
    canvas.crop((0, 100, 300, 270)).save("blank.png")
    (tmp_path / "notes.png").write_text("not a picture")

    done = cli("locate", "canvas.png", "kept.jpg", "blank.png")
    kept, blank = map(json.loads, done.out.splitlines())
    assert done.status == 0
    assert kept.pop("cut_off") is False
    assert kept == {"preview": "kept.jpg", "box": [0, 900, 300, 170], "exact": True, "reason": None}
    assert blank["box"] is None
    assert blank["reason"].startswith("ambiguous")

    done = cli("locate", "canvas.png", "notes.png", "kept.jpg")
    assert done.status == 2
    assert [json.loads(line)["box"] for line in done.out.splitlines()] == [None, kept["box"]]
    assert "notes.png" in done.err


def test_a_missing_canvas_is_one_error(cli):
    done = cli("locate", "gone.png", "preview.png")
    assert (done.status, done.out) == (2, "")
    assert "gone.png" in done.err
