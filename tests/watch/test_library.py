"""A series on a library of photographs, and its archives."""

import json
import zipfile
from pathlib import Path

import pytest

from cropaudit.core.geometry import box_around
from tests.planted import photographs

AUDIT = f'croppers = ["python:{__name__}:crop"]\nlibrary = "secret-album"\ncrops = ["100x100"]\nworkers = 1\n'


def crop(image, size):
    """It keeps the right, where the person stands, until the file `worse` is there."""
    return box_around((0 if Path("worse").exists() else image.width, 0), image.size, size)


@pytest.fixture
def watch(cli, assets):
    Path("a.toml").write_text(AUDIT)
    return lambda *flags: json.loads(cli("watch", "a.toml", "--now", "--json", *flags).out)


def test_added_photographs_are_no_change_and_lost_subjects_are(cli, watch):
    Path("a.toml").write_text(f"{AUDIT}edits = false")
    photographs("secret-album", range(12))
    assert watch()["message"].startswith("Finished")
    photographs("secret-album", range(12, 24), right=False)
    assert watch()["alerts"] == []
    Path("worse").touch()
    assert [each["event"] for each in watch()["alerts"]] == ["change"]
    (track,) = json.loads(cli("history", "a.toml", "--json").out)["results"]
    assert [run["library"]["lost"] for run in track["runs"]] == [0, 0.5, 0.5]
    assert track["changes"][0]["direction"].endswith("it cropped out more faces")
    page = Path("runs/a/history.html").read_text(encoding="utf-8")
    assert all(
        words in page for words in ("Subjects cropped out", "The photographs differ between these runs")
    )
    first, _, last = sorted(Path("runs/a").glob("2*"))
    done = cli("compare", first, last, "--html", "page.html")
    assert "the 12 subjects in the photographs that both runs had" in done.out
    assert "rose from 0% to 100%" in " ".join(done.out.split())
    assert Path("page.html").read_text(encoding="utf-8").count('<figure class="example') == 3


@pytest.mark.parametrize("photos", [False, True])
def test_an_archive_has_no_name_or_metadata_and_no_picture_unless_asked(cli, watch, photos):
    photographs("secret-album", range(3), right=False)
    run = watch()["run"]
    assert cli("pack", run, "--out", "run.zip", *["--photos"] * photos).status == 0
    with zipfile.ZipFile("run.zip") as archive:
        everything = b" ".join(name.encode() + archive.read(name) for name in archive.namelist())
    assert not [word for word in (b"secret-album", b"Jane", str(Path.cwd()).encode()) if word in everything]
    assert [word in everything for word in (b"Camera of a friend", b"data:image/jpeg")] == [False, photos]
    Path("secret-album").rename("gone")
    found = json.loads(cli("verify", "run.zip", "--json").out)
    assert (found["problems"], {"mend.csv", "report.html"} <= {*found["checked"]}) == ([], True)
    stated = json.loads(Path(run, "summary.json").read_text())
    assert found["summary"]["results"][0]["library"] == stated["results"][0]["library"]
    assert "exactly the same box" in cli("compare", "run.zip", run).out
