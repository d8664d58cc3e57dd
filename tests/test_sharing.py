"""Nothing that is made to be shared holds a secret, or a path of this machine."""

import sys
import zipfile
from pathlib import Path

import pytest

from cropaudit.phrases import command_line
from cropaudit.scrubbing import scrubbed, shareable

SECRET = "q8Zr41xKw9pLm2"


@pytest.mark.parametrize(
    "text",
    [
        "GET https://example.org/crop?w=200&api_key={}&h=100",
        "https://example.org/crop?t={}",
        "https://ann:{}@example.org/",
        "Authorization: Bearer {}",
        "headers={{'X-Api-Key': '{}'}}",
        "[(b'x-client', b'{}')]",
        "Cookie: a=1; b={}",
        "command:crop --token {} {{image}}",
        "command:env API_KEY={} crop",
        "command:crop --api-key='{}' {{image}}",
        'command:crop --password "{}"',
        "command:curl -u ann:{} example.org",
        "x-api-key: abcdefghijkl{}",
    ],
)
def test_a_secret_is_known_by_its_place(text):
    assert scrubbed(text.format(SECRET)).count(SECRET) == 0
    assert scrubbed(once := scrubbed(text.format(SECRET))) == once


@pytest.mark.parametrize(
    "text",
    [
        "POST /api/v1/upload?w=200",
        "KeyError: 'width'",
        "3/4 of https://a.org/b/c",
        "python -u C:/x.py",
        "KeyError('width')",
    ],
)
def test_ordinary_text_stays(text):
    assert shareable(text) == text


def test_only_the_value_is_hidden():
    text = "crop --token abc {image} https://ann:p@ss@example.org/a X-Key: abcdefghijklm"
    assert (
        scrubbed(text) == "crop --token [hidden] {image} https://ann:[hidden]@example.org/a X-Key: [hidden]"
    )


def test_a_path_keeps_its_last_part(tmp_path):
    (folder := tmp_path / "Ann Smith" / "work").mkdir(parents=True)
    assert shareable(f"No file '{folder}/gone/a.png' in {folder}.") == "No file '…/a.png' in …/work."


def test_no_shared_file_holds_a_secret_or_a_path(cli, drawn, tmp_path, monkeypatch):
    monkeypatch.setenv("CROP_KEY", SECRET)
    (script := tmp_path / "crop.py").write_text(
        "import sys, json\n"
        "for n, line in enumerate(sys.stdin):\n"
        "    error = f'{__file__}: GET https://example.org/?sig=Zx81kq77 for {sys.argv[1]}'\n"
        "    print(json.dumps({'box': [0, 20, 64, 36]} if n % 5 else {'error': error}), flush=True)\n"
    )
    design = [
        "--faces",
        drawn.folder,
        "--canvas",
        "64x330",
        "--scene",
        "stacked",
        "--people",
        16,
        "--workers",
        1,
    ]
    spec = f"process:{sys.executable} {script} {SECRET}"
    assert cli("run", "--cropper", spec, *design, "--out", tmp_path / "r").status == 0
    cli("check", tmp_path / "r", "--junit", "junit.xml", "--markdown", "check.md")
    cli("baseline", "r", "--out", "baseline.json")
    cli("report", "r", "--figures", "figures")
    cli("pack", "r")
    files = [*Path("r").glob("*.csv"), *Path("figures").iterdir(), *Path().glob("*.[xmj]*")]
    shared = {
        path.name: path.read_bytes() for path in (*files, Path("r/report.html"), Path("r/summary.json"))
    }
    with zipfile.ZipFile("r.zip") as archive:
        shared |= {f"zip {name}": archive.read(name) for name in archive.namelist()}
    private = [SECRET, "Zx81kq77", str(tmp_path), str(drawn.folder.parent), str(Path(sys.executable).parent)]
    assert len(shared) > 15
    assert not [(name, word) for name, text in shared.items() for word in private if word.encode() in text]
    assert SECRET not in Path("r/run.json").read_text()
    assert cli("verify", "r.zip").status == 0


def test_a_command_suits_the_shell():
    words = "cropaudit", "--comparison", "age<35 vs age>=50", "--crops", "1x1,2x2", r"C:\sets\mine"
    assert (
        command_line(*words, windows=True)
        == r'cropaudit --comparison "age<35 vs age>=50" --crops "1x1,2x2" C:\sets\mine'
    )
    assert "'age<35 vs age>=50'" in command_line(*words, windows=False)


def test_an_edited_caption_outlasts_the_next_export(cli, drawn):
    design = ["--faces", drawn.folder, "--canvas", "64x330", "--scene", "stacked", "--people", 16]
    cli("run", "--cropper", "center", *design, "--out", "r")
    cli("report", "r", "--figures", "figures")
    Path("figures/captions.txt").write_text("Mine")
    for _ in range(2):
        cli("report", "r", "--figures", "figures")
    assert Path("figures/captions.txt").read_text() == "Mine"
    assert sorted(path.name for path in Path("figures").glob("*.txt")) == [
        "captions.new.txt",
        "captions.txt",
        "methods.txt",
    ]
