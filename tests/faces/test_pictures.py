import shutil
from pathlib import Path

import pytest

from cropaudit.errors import InputError
from cropaudit.faces.pictures import picture_paths, whole_pictures
from cropaudit.faces.set_files import load_faces
from cropaudit.images.reading import load_image


def test_a_built_in_picture_is_its_own_whole():
    twins = load_faces("twins")
    face = twins.faces[0]
    assert whole_pictures(twins, [face]) == [(picture_paths(twins, [face])[0], face.box)]


def test_importing_again_gives_a_set_of_the_first_release_its_whole_pictures(cli, assets):
    shutil.copytree(Path(__file__).parents[1] / "stored/faces-1", ".", dirs_exist_ok=True)
    old = load_faces("set")
    with pytest.raises(InputError, match="faces import"):
        whole_pictures(old, old.faces)
    assert cli("faces", "import", "photos", "--labels", "photos/labels.csv", "--out", "set").status == 0
    assert cli("tone", "apply", "set", "--out", "copy").status == 0
    for new in map(load_faces, ("set", "copy")):
        for face, (path, box) in zip(new.faces, whole_pictures(new, new.faces), strict=True):
            assert load_image(path).size == load_image(Path("photos", face.source)).size
            assert " ".join(map(str, box)) == face.extra["source_box"]
