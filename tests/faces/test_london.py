import json
from collections import Counter
from pathlib import Path

import pytest

from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import BUILTIN, load_faces
from cropaudit.tone.estimate import estimate
from tests.planted import draw_set

pytestmark = pytest.mark.usefixtures("assets")
SMALL = ("--protocol", "pairs", "--faces", "london", "--comparison", "1-4", "--pairs", "1", "--controls", "4")


def test_what_the_sitters_said_is_joined_and_not_shipped():
    london = load_faces("london")
    assert len(picture_paths(london)) == len({face.identity for face in london.faces}) == 102
    stated = Counter(face.extra["face_eth"] for face in london.faces)
    assert (stated["white"], stated["black"]) == (69, 13)
    assert sum(face.age is None for face in london.faces) == 2
    assert {face.gender for face in london.faces} == {"female", "male"}
    assert london.info.real_people
    assert london.info.controlled_light
    shipped = (BUILTIN["london"] / "faces.csv").read_text()
    assert not any(word in shipped for word in ("male", "white", "age,"))


def test_faces_between_categories_are_doubtful(cli):
    faces = load_faces("london").faces
    assert all(face.doubtful for face in faces if estimate(face.ita).confidence < 0.6)
    assert all(face.neighbour in (face.category - 1, face.category + 1) for face in faces)
    assert json.loads(cli("faces", "show", "london", "--json").out)["doubtful"] == 28


def test_a_set_of_ones_own_by_that_name_still_opens():
    draw_set("pairs/london", each=1)
    assert not load_faces("london").builtin


def test_the_pictures_are_credited_where_they_are_shown(cli):
    assert cli("run", *SMALL, "--cropper", "center", "--workers", "1", "--out", "run").status == 0
    assert "DeBruine" in Path("run/report.html").read_text()
    assert cli("report", "run", "--no-photos").status == 0
    assert "data:image/jpeg" not in Path("run/report.html").read_text()


def test_exporting_takes_the_flag(cli):
    refused = cli("pairs", "export", *SMALL, "--out", "posts")
    assert (refused.status, "--allow-posting" in refused.err, Path("posts").exists()) == (2, True, False)
    allowed = cli("pairs", "export", *SMALL, "--out", "posts", "--allow-posting", "--json")
    assert "DeBruine" in Path(json.loads(allowed.out)["schedule"]).read_text()


@pytest.mark.parametrize("command", [("run", "--cropper"), ("try",)])
def test_nothing_goes_to_a_platform_without_the_flag(cli, command):
    Path("a_site.py").write_text(
        "from cropaudit.platforms.base import Platform\n"
        "class Site(Platform):\n"
        "    url = 'http://127.0.0.1'\n"
        "    def open(self): raise AssertionError('opened')\n"
        "    post = view = open\n"
    )
    refused = cli(*command, "python:a_site:Site", "--faces", "london")
    assert (refused.status, "--allow-posting" in refused.err, Path("runs").exists()) == (2, True, False)
