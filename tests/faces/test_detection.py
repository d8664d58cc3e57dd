import numpy as np
import pytest
from PIL import Image

from cropaudit.faces.detection import Detector
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces


@pytest.fixture
def photograph(assets):
    """Makes a grey picture with twins in it, each given as the centre and height of the face, and a tilt."""
    twins = load_faces("twins")

    def make(size, *people, face=3):
        picture, box = Image.new("RGB", size, (140, 150, 160)), twins.faces[face].box
        for x, y, height, tilt in people:
            twin, scale = Image.open(picture_paths(twins)[face]).convert("RGBA"), height / box.height
            twin = twin.crop(box.scaled(2).corners)
            twin = twin.resize([round(side * scale) for side in twin.size], Image.Resampling.LANCZOS)
            twin = twin.rotate(tilt, Image.Resampling.BICUBIC, expand=True)
            picture.paste(twin, (x - twin.width // 2, y - twin.height // 2), twin)
        return picture

    return make


@pytest.mark.parametrize("face", [0, 3])
@pytest.mark.parametrize(
    ("size", "people"),
    [
        ((1920, 1080), [(1700, 200, 28, 0)]),
        ((6000, 300), [(2000, 150, 150, 0), (4000, 150, 60, 0), (5900, 100, 36, 0)]),
        ((1400, 1100), [(500, 550, 800, 0), (1330, 100, 40, 0)]),
        ((900, 300), [(150, 150, 130, 45), (450, 150, 100, -90), (750, 150, 70, 0)]),
        ((600, 300), [(150, 150, 120, 90), (450, 150, 40, 90)]),
    ],
    ids=["small", "on the seams of tiles", "huge beside small", "tilted", "sideways"],
)
def test_each_face_is_found_once(photograph, size, people, face):
    found = Detector().find_all(photograph(size, *people, face=face))
    assert len(found) == len(people)
    for each, (x, y, height, _) in zip(found, people, strict=True):
        assert np.hypot(*np.subtract(each.box.centre, (x, y))) < 0.2 * height
        assert max(each.box[2:]) == pytest.approx(height, rel=0.25)
        assert all(each.box.scaled(1.2).holds(point) for point in each.landmarks)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (500, 400)])
def test_a_picture_of_nobody_has_no_faces(photograph, size):
    assert Detector().find_all(photograph(size)) == []
