"""Follow each guide as a reader would: save the files that it gives, and run its commands in order."""

import glob
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.planted import photographs
from tools.benchmark_library import make_photos

GUIDES = Path(__file__).parents[2] / "docs" / "guides"
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)


@pytest.fixture
def follow(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("CROPAUDIT_TEST_OUT", str(tmp_path / "kept"))

    def run(line):
        program, *words = shlex.split(line)
        words = [each for word in words for each in (sorted(glob.glob(word)) if "*" in word else [word])]  # noqa: PTH207
        if program == "cropaudit":
            done = cli(*words)
            return done.status, done.out + done.err
        done = subprocess.run([sys.executable, "-m", program, *words], capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def steps(guide):
        printed = []
        for name, language, text in BLOCK.findall((GUIDES / guide).read_text(encoding="utf-8")):
            if name:
                Path(name).write_text(text)
                continue
            assert language == "sh"
            for line in text.splitlines():
                status, said = run(line)
                assert status == 0, f"{line}\n{said}"
                printed.append(" ".join(said.split()))
        return printed

    return steps


def test_the_auditors_guide(follow, webhook, assets):
    photographs("photos", range(3))
    printed = follow("auditor.md")
    assert "Nothing is due" in printed[1]
    assert "No change of behaviour found in 2 runs" in printed[3]
    assert "exactly the same box" in printed[4]
    assert "Subjects cropped out" in printed[-2]
    assert "exactly the same box" in printed[-1]
    assert [post["event"] for post in webhook.posts] == ["test"]


def test_the_journalists_guide(follow, assets):
    pytest.importorskip("torch")
    printed = follow("journalist.md")
    assert json.loads(Path("runs/starter-twitter/summary.json").read_bytes())["results"][0]["trials"] == 180
    assert "Pairs:" in printed[0]
    assert "exactly the same box" in printed[2]
    assert list(Path("figures").glob("*.svg"))
    assert "story.zip verifies" in printed[6]


def test_the_engineers_guide(follow, assets):
    make_photos(Path("photos"), 6)
    printed = follow("engineer.md")
    assert "1 passed in" in printed[0]
    assert all("1 passed" in each for each in printed[1:3])
    assert Path("photo-baseline.json").is_file()
    assert "PASS: python:mycrop:my_crop (equivalent)" in printed[4]
    assert "Crop audit: passed" in Path("audit.md").read_text(encoding="utf-8")
