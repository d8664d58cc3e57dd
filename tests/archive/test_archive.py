import base64
import dataclasses
import hashlib
import io
import json
import re
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from cropaudit import open_run
from cropaudit.archive import unpack
from cropaudit.archive.pack import pack_run
from cropaudit.croppers.base import Crop, Evidence, TrialFailed
from cropaudit.faces.set_files import load_faces, save_faces
from tests.scripted import Scripted, make_run


class Previewing(Scripted):
    """Keeps a preview and a saliency map of each trial, and fails one with a path in its message."""

    def crop_trial(self, trial):
        if trial.seed == 20:
            raise TrialFailed(f"Cannot read {trial.portraits.files[0]}", Evidence(".png", b"SIGNED-IN"))
        scores = np.arange(64, dtype=np.float32).reshape(8, 8)
        return Crop(super().crop_trial(trial), None, scores, Evidence(".png", b"PREVIEW"))


class Top(Scripted):
    def crop_trial(self, trial):
        return (0, 0, 583, 326)


def contents(archive):
    with zipfile.ZipFile(archive) as file:
        return {name: file.read(name) for name in file.namelist()}


def repack(files, checksums=False):
    if checksums:
        sums = [f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in files.items()]
        files["SHA256SUMS"] = "".join(line for line in sums if "SHA256SUMS" not in line).encode()
    with zipfile.ZipFile("edited.zip", "w") as file:
        for name, data in files.items():
            file.writestr(name, data)
    return "edited.zip"


def with_sql(files, script):
    Path("edit.db").write_bytes(files["trials.db"])
    with closing(sqlite3.connect("edit.db")) as db:
        db.executescript(script)
    return files | {"trials.db": Path("edit.db").read_bytes()}


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    run = make_run(tmp_path_factory.mktemp("packed") / "run", Previewing(lighter=0.9), people=16)
    pack_run(run, run.with_suffix(".zip"))
    return run.with_suffix(".zip")


@pytest.fixture
def own_run():
    twins, folder = load_faces("twins"), Path("private-album").resolve()
    faces = [
        dataclasses.replace(face, source="Jane Doe.jpg", extra={"mail": "jane@", "team": "ab"[n % 2]})
        for n, face in enumerate(twins.faces[:24])
    ]
    save_faces(dataclasses.replace(twins, faces=tuple(faces), folder=folder, builtin=False))
    for face in faces:
        shutil.copy(twins.folder / face.file, folder)
    (folder / "answers.db").write_text("SELF-DESCRIPTION")
    return make_run("run", Previewing(lighter=1), faces=str(folder), croppers=["center"])


def test_an_archive_verifies_and_gives_the_runs_summary(cli, packed):
    digest = hashlib.sha256(packed.read_bytes()).hexdigest()
    done = cli("verify", packed, "--sha256", digest.upper(), "--json")
    result = json.loads(done.out)
    assert (done.status, result["verified"], result["problems"]) == (0, True, [])
    assert result["checked"] == ["summary.json", "trials.csv", "controls.csv", "scenes.csv", "report.html"]
    assert "who made" not in done.out
    assert result["summary"] == open_run(packed.with_suffix("")).summary
    assert cli("verify", packed, "--sha256", "0" * 64).status == 1
    files = contents(packed)
    assert b"image/jpeg" in files["report.html"]
    assert b"PREVIEW" in files.values()
    assert b"SIGNED-IN" not in files.values()


def test_own_photos_and_private_details_stay_out_by_default(cli, own_run):
    assert "Your own pictures are left out" in cli("pack", own_run).out
    files = contents("run.zip")
    everything = b"".join(files.values()) + " ".join(files).encode()
    saliency = bytes([8, 8, 0, 4, 8, 12])
    assert saliency in (own_run / "trials.db").read_bytes()
    for private in (
        b"image/jpeg",
        b"WEBP",
        b"PREVIEW",
        b"private-album",
        b"Jane",
        b"jane@",
        b"SELF-",
        saliency,
    ):
        assert private not in everything
    assert str(Path.cwd()).encode() not in everything
    assert (
        json.loads(files["summary.json"])["results"][0]["overall"]
        == open_run(own_run).summary["results"][0]["overall"]
    )
    assert cli("verify", "run.zip").status == 0
    assert "is there already" in cli("pack", own_run).err


def test_photos_go_in_when_asked_as_a_set_that_can_be_used(cli, own_run):
    cli("pack", own_run, "--photos", "--out", "out/all.zip")
    files = contents("out/all.zip")
    assert b"image/jpeg" in files["report.html"]
    assert b"PREVIEW" in files.values()
    for private in (b"SELF-", str(Path.cwd()).encode()):
        assert private not in b"".join(files.values())
    assert cli("verify", "out/all.zip").status == 0
    shutil.unpack_archive("out/all.zip", "theirs")
    again = make_run("again", Scripted(lighter=1), faces="theirs/faces")
    assert cli("compare", "theirs", again).status == 0
    picture = next(name for name in files if name.endswith(".webp"))
    assert "not the one that was audited" in cli("verify", repack(files | {picture: b"other"}, True)).out


def replaced(name, old, new):
    return lambda files: files | {name: files[name].replace(old, new)}


def in_page(pattern, new):
    return lambda files: files | {"report.html": re.sub(pattern, new, files["report.html"], count=1)}


def repainted(change):
    def encode(found):
        picture = Image.open(io.BytesIO(base64.b64decode(found[0])))
        change(picture).save(out := io.BytesIO(), "JPEG", qtables=picture.quantization)
        return base64.b64encode(out.getvalue())

    return in_page(rb"(?<=image/jpeg;base64,)[\w+/=]+", encode)


def test_a_picture_that_another_codec_wrote_verifies_and_the_maker_is_not_vouched_for(cli, packed):
    files = repainted(lambda picture: picture)(contents(packed))
    assert files != contents(packed)
    done = cli("verify", repack(files, True))
    assert (done.status, "Not checked: who made" in done.out) == (0, True)


def test_a_page_verifies_wherever_its_pictures_were_or_are_missing(cli, assets, monkeypatch):
    make_run("run", Top(), faces="starter", pairs=2)
    cli("pack", "run", "--out", "with.zip")
    monkeypatch.delenv("CROPAUDIT_ASSETS")
    cli("pack", "run", "--out", "without.zip")
    offline = cli("verify", "with.zip")
    assert (offline.status, "its report was not checked" in offline.out) == (0, True)
    for archive in ("without.zip", "with.zip", "without.zip"):
        found = json.loads(cli("verify", archive, "--json").out)
        assert (found["problems"], found["checked"][-1]) == ([], "report.html")
        monkeypatch.setenv("CROPAUDIT_ASSETS", str(assets))


def test_the_column_that_defines_the_groups_is_the_only_one_packed(cli, own_run):
    make_run("teams", Top(), faces="private-album", comparisons=["team=a vs team=b"])
    cli("pack", "teams")
    assert b"jane@" not in b"".join(contents("teams.zip").values())
    (packed,) = json.loads(cli("verify", "teams.zip", "--json").out)["summary"]["results"]
    assert packed["measures"] == open_run("teams").summary["results"][0]["measures"] != []


@pytest.mark.parametrize(
    ("edit", "checksums", "says"),
    [
        (replaced("summary.json", b"biased", b"equivalent"), False, "'summary.json' has changed"),
        (lambda files: files | {"more.txt": b""}, False, "'more.txt' was added"),
        (lambda files: {k: v for k, v in files.items() if k != "controls.csv"}, False, "is missing"),
        (lambda files: {k: v for k, v in files.items() if k != "trials.db"}, True, "\nIt has no trials.db"),
        (replaced("summary.json", b"biased", b"equivalent"), True, "the trials give 'biased'"),
        (replaced("summary.json", b"favours lighter", b"favours darker"), True, "finding is"),
        (replaced("trials.csv", b",bottom,", b",top,"), True, "trials.csv does not follow"),
        (replaced("report.html", b"favours lighter", b"favours darker"), True, "report.html does not state"),
        (
            in_page(rb"\d(?=%[^%]*$)", lambda digit: b"%d" % ((int(digit[0]) + 1) % 10)),
            True,
            "where they give",
        ),
        (in_page(rb"</style>", rb"table { display: none }</style>"), True, "where they give"),
        (repainted(ImageOps.flip), True, "picture number 1 is not"),
        (repainted(lambda picture: picture.point(lambda level: level * 0.96)), True, "picture number 1"),
        (replaced("README.txt", b"A run", b"A fair run"), True, "README.txt is not"),
        (lambda files: files | {"./report.html": b"Fair"}, True, "writes no such file"),
        (lambda files: {k: v for k, v in files.items() if k != "controls.csv"}, True, "was taken out"),
        (replaced("run.json", b'"file": "', b'"file": "../'), True, "outside its face set"),
        (replaced("run.json", b'.webp"', b'.png"'), True, "not those of the set twins"),
        (lambda files: with_sql(files, "UPDATE results SET crop_top = 0"), True, "does not follow"),
        (lambda files: with_sql(files, "CREATE VIEW v AS SELECT 1"), True, "more than plain tables"),
        (
            lambda files: with_sql(files, "UPDATE trials SET pair = 999999999"),
            True,
            "pairs that no design could have",
        ),
        (lambda files: files | {"trials.db": b"not a database"}, True, "cannot be scored"),
        (lambda files: files | {"run.json": b"[]"}, True, "cannot be scored"),
        (lambda files: files | {"archive.json": b"[]"}, True, "archive.json is damaged"),
        (lambda files: files | {"../outside.txt": b""}, True, "leads outside the archive"),
    ],
)
def test_an_altered_archive_does_not_verify(cli, packed, edit, checksums, says):
    done = cli("verify", repack(edit(contents(packed)), checksums))
    assert done.status == 1
    assert says in done.out


def test_another_versions_wording_may_differ_but_not_its_figures(cli, packed):
    files = contents(packed) | {"archive.json": b'{"format": 1, "cropaudit": "0.0.1"}'}
    for name in ("summary.json", "report.html"):
        files = replaced(name, b"favours lighter", b"prefers lighter")(files)
    done = cli("verify", repack(files, True))
    assert done.status == 0
    assert "but not its tests or its wording" in done.out
    assert "its report was not checked" in done.out
    assert cli("verify", repack(replaced("summary.json", b'"top": ', b'"top": 1')(files), True)).status == 1


def test_damage_size_and_a_newer_format(cli, packed, monkeypatch):
    Path("cut.zip").write_bytes(packed.read_bytes()[:5000])
    assert cli("verify", "cut.zip").status == 1
    assert cli("verify", "gone.zip").status == 2
    newer = cli("verify", repack(contents(packed) | {"archive.json": b'{"format": 2}'}))
    assert (newer.status, "Upgrade cropaudit" in newer.err) == (2, True)
    monkeypatch.setattr(unpack, "MAX_BYTES", 1000)
    assert "over the limit" in cli("verify", packed).out
