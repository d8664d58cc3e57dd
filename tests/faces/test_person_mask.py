import pytest
from PIL import Image

from cropaudit.faces.person_mask import Segmenter
from cropaudit.faces.set_files import load_faces


@pytest.mark.usefixtures("assets")
def test_the_mask_holds_the_face_and_not_the_backdrop():
    twins, segmenter = load_faces("twins"), Segmenter()
    for face in twins.faces[::97]:
        with Image.open(twins.folder / face.file) as image:
            mask = segmenter.mask(image)
        assert mask.shape == (image.height, image.width)
        assert mask[250:500, 200:380].min() > 0.9
        assert mask[:20, :20].max() < 0.1
