"""A stored answer is reused only if the cropper would give it again."""

import random
import sys
from pathlib import Path

import pytest

import cropaudit
from tests.planted import SMALL

SERVER = """
import json, sys, rule
for line in sys.stdin:
    print(json.dumps({"id": json.loads(line)["id"], "box": [0, rule.TOP, 64, 36]}), flush=True)
"""


class Configured(cropaudit.Cropper):
    isolate = False

    def __init__(self, tops, slow=False):
        self.tops, self.asked, self.info = tops, 0, cropaudit.CropperInfo("mine", slow=slow)

    def crop(self, image, size):
        self.asked += 1
        return 0, random.SystemRandom().choice(self.tops), 64, 36


def audit(cropper, drawn):
    return cropaudit.audit(cropper, faces=drawn.folder, canvas=SMALL, scenes=["stacked"], people=16, out="r")


def test_a_changed_import_is_noticed(drawn, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    Path("server.py").write_text(SERVER)
    Path("rule.py").write_text("TOP = 20")
    before = audit(spec := f"process:{sys.executable} -m server", drawn).summary
    assert audit(spec, drawn).summary == before
    Path("rule.py").write_text("TOP = 150")
    with pytest.raises(cropaudit.InputError, match="has changed"):
        audit(spec, drawn)
    assert cropaudit.open_run("r").summary == before


def test_a_changed_setting_is_noticed(drawn):
    audit(Configured([20]), drawn)
    with pytest.raises(cropaudit.InputError, match="has changed"):
        audit(Configured([21]), drawn)


def test_a_noisy_cropper_resumes(drawn):
    audit(Configured([20, 250]), drawn)
    assert audit(Configured([20, 250]), drawn).complete


def test_a_platform_is_not_asked_again(drawn):
    audit(Configured([20], slow=True), drawn)
    audit(again := Configured([20], slow=True), drawn)
    assert not again.asked
