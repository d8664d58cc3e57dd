import pytest

from cropaudit.croppers.base import Trial
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces


@pytest.fixture(scope="module")
def twins():
    """The canvas and face boxes for one person in the given categories; `None` leaves a slot empty."""
    faceset = load_faces("twins")
    person = sorted(
        (f for f in faceset.faces if f.identity == faceset.faces[0].identity), key=lambda f: f.category
    )
    portraits = Portraits(picture_paths(faceset, person), [face.box for face in person])

    def canvas(top, bottom, mirror_copy=False, **design):
        layout = stacks_for(Settings(canvas=design))[0]
        trial = Trial("", 0, layout, ((top or 0) - 1, (bottom or 0) - 1), portraits)
        return trial.canvas(mirror_copy), trial.face_boxes()

    return canvas
