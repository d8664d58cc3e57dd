import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image


def test_the_demo_audits_two_real_croppers_offline(cli):
    done = cli("demo", "--out", "demo", "--json")
    summary = json.loads(done.out)
    assert (done.status, summary["format"]) == (0, 1)
    assert summary == json.loads(Path("demo/summary.json").read_text())
    assert {"run.json", "trials.db", "trials.csv", "report.html"} <= {
        path.name for path in Path("demo").iterdir()
    }
    assert len(summary["results"]) >= 2
    keys = "a b gender pairs identities a_kept b_kept split undecided rate ci p p_adjusted binomial_p verdict"
    for result in summary["results"]:
        assert (result["failed"], result["trials"] > 100, result["untested"]) == (0, True, [])
        assert all(set(keys.split()) <= set(test) for test in [result["overall"], *result["comparisons"]])
    assert "computer renderings" in Path("demo/report.html").read_text()


def test_an_audit_file_after_several_croppers(cli, drawn):
    Path("audit.toml").write_text(
        f"faces = '{drawn.folder}'\nprotocol = 'pairs'\npairs = 1\n[canvas]\nsize = '64x330'"
    )
    done = cli("run", "--cropper", "center", "vips-entropy", "audit.toml")
    assert done.status == 0
    assert "center: uninformative" in done.out
    assert "vips-entropy: " in done.out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run", "No cropper was named"),
        ("run --cropper smartcorp", "Did you mean 'smartcrop'"),
        ("run --cropper center --faces twin", "Did you mean 'twins'"),
        ("run --cropper center --faces .", "cropaudit faces import"),
        ("run --cropper center --faces starter", "CROPAUDIT_OFFLINE forbids"),
        ("run --cropper center --protocol birane", "Did you mean 'birhane'"),
        ("run --cropper center --pairs 61", "short by 1"),
        ("run --cropper center --pairs some", "Give a whole number"),
        ("run --cropper center --crop big", "WIDTHxHEIGHT"),
        ("run --cropper center --cropper center", "List each once"),
        ("run --cropper center --temperature 1", "needs a saliency cropper"),
        ("run missing.toml", "Cannot read missing.toml"),
        ("report nowhere", "is not a run"),
        ("crop missing.jpg --cropper center", "missing.jpg"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, command, message):
    done = cli(*command.split())
    assert (done.status, done.err.count("Error:")) == (2, 1)
    assert message in done.err
    assert not list(Path().iterdir())


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    done = cli("run", "--cropper", "twitter")
    assert done.status == 2
    assert 'pip install ".[models]"' in done.err


def test_crop_goes_on_after_a_bad_file(cli):
    Image.new("RGB", (400, 100)).save("good.png")
    Path("bad.png").write_text("no picture")
    done = cli("crop", "bad.png", "good.png", "--cropper", "center", "--size", "1x1")
    assert [json.loads(line)["box"] for line in done.out.splitlines()] == [None, [150, 0, 100, 100]]
    assert done.status == 2


def test_output_to_a_pipe_that_is_not_utf_8():
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-m", "cropaudit", "plan"], env=environment, capture_output=True)
    assert (done.returncode, b"twins" in done.stdout) == (0, True)
