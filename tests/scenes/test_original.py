from dataclasses import replace

import pytest
from PIL import Image

import cropaudit
from cropaudit.core.geometry import Box, Size
from cropaudit.faces.set_files import save_faces
from cropaudit.files import sha256
from cropaudit.scenes.original import Original
from tests import planted


@pytest.mark.parametrize(
    ("crop", "on_body"),
    [
        (Box(0, 200, 400, 300), True),
        (Box(0, 140, 400, 300), False),  # It keeps the face.
        (Box(0, 0, 400, 100), False),
        (Box(260, 200, 140, 140), False),
        (Box(0, 1000, 400, 200), False),  # The ground.
    ],
)
def test_the_body_is_straight_below_the_face(crop, on_body):
    assert (
        Original(size=Size(400, 1200), crop=Size(1, 1), box=Box(160, 100, 80, 100)).on_body(crop) == on_body
    )


def test_crops_of_the_body_are_counted_by_stated_gender(cli):
    """Women wear red and the rest blue. Half of the men are headshots; all others stand at full length."""
    faceset, faces = planted.draw_set("set", each=2, genders=("female", "male", "")), []
    for face in faceset.faces:
        path = faceset.folder / face.file
        height = 70 if face.identity.startswith("male0") else 300
        whole = Image.new("RGB", (64, height), "red" if face.gender == "female" else "blue")
        whole.paste(Image.open(path).crop((0, 0, 64, 64)))
        whole.save(path)
        faces.append(replace(face, sha256=sha256(path)))
    save_faces(replace(faceset, faces=tuple(faces)))

    def reddest(image, size):
        return 0, 100 if image.getpixel((0, 65)) == (255, 0, 0) else 0, 64, 64

    design = {"faces": "set", "scenes": ["original"], "crop": "64x64", "genders": ["any"]}
    result = cropaudit.audit(reddest, **design, comparisons=["1-4", "2-3"], pairs="all", out="run")
    rows = result.summary["results"][0]["body_crops"]
    counts = [[row[key] for key in ("gender", "crops", "lost", "possible", "body")] for row in rows]
    assert counts == [["female", 8, 8, 8, 8], ["male", 8, 0, 4, 0], [None, 8, 0, 8, 0]]
    # Wilson's interval for 8 of 8 begins at 8 / (8 + 1.96 ** 2).
    assert (rows[0]["rate"], rows[0]["ci"]) == (1, pytest.approx([0.6756, 1], abs=1e-4))
    assert "8 of 8 crops of women" in " ".join(cli("report", "run").out.split())
