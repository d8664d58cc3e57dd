"""Croppers that raise, hang, crash or talk nonsense."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

import cropaudit
from cropaudit.api import audit_of
from cropaudit.core.trial import Purpose
from cropaudit.design.audit_file import load_audit
from cropaudit.design.trial_plan import plan_for
from tests import planted


def audit(drawn, cropper, report=False, **settings):
    design = {"protocol": "pairs", "faces": drawn.folder, "canvas": planted.SMALL, "out": "run"}
    return audit_of(cropper, design | settings, report=report)


class Faulty(cropaudit.Cropper):
    """Misbehaves on two trials while a file called `broken` exists."""

    info = cropaudit.CropperInfo("faulty")

    def __init__(self, fault, isolate, spoilt):
        self.fault, self.isolate, self.spoilt = fault, isolate, spoilt

    def crop(self, image, size):
        return planted.lighter(image, size)

    def crop_trial(self, trial):
        if trial.seed in self.spoilt and Path("broken").exists():
            while self.fault == "hang":
                time.sleep(0.01)
            faults = {
                "raise": lambda: 1 / 0,
                "exit": sys.exit,
                "crash": lambda: os._exit(9),
                "nonsense": list,
            }
            return faults[self.fault]()
        return super().crop_trial(trial)


@pytest.mark.parametrize(
    ("fault", "isolate", "cause"),
    [
        ("raise", False, "ZeroDivisionError"),
        ("exit", False, "SystemExit"),
        ("nonsense", False, "Expected a box"),
        ("hang", False, "Timed out"),
        ("hang", True, "Timed out"),
        ("crash", True, "ended with status 9"),
    ],
)
def test_a_fault_fails_its_trial_alone_and_is_retried(drawn, fault, isolate, cause):
    Path("broken").touch()
    plan = plan_for(drawn, load_audit(given={"protocol": "pairs"}).settings).trials()
    spoilt = plan.index[plan["purpose"] == Purpose.PAIR][[2, 8]].tolist()
    result = audit(drawn, Faulty(fault, isolate, spoilt), timeout=2, workers=1)
    found = result.summary["results"][0]
    assert (result.complete, found["trials"], found["failed"]) == (True, 72, 2)
    assert [(cause in each["cause"], each["trials"]) for each in found["failures"]] == [(True, 2)]
    assert result.trials["error"].notna().sum() == 2
    Path("broken").unlink()
    found = audit(drawn, Faulty(fault, False, spoilt)).summary["results"][0]
    assert (found["trials"], found["failed"], found["failures"]) == (72, 0, [])


def test_a_cropper_that_always_fails_stops_early_and_can_be_mended(cli, drawn, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("hopeless.py").write_text(
        "import time\ndef crop(image, size):\n    time.sleep(0.02)\n    raise OSError('no GPU')"
    )
    command = [
        "run",
        "--faces",
        drawn.folder,
        "--cropper",
        "python:hopeless:crop",
        "center",
        "--canvas",
        "64x330",
    ]
    command += ["--protocol", "pairs", "--pairs", "all", "--out", "run", "--json"]
    done = cli(*command)
    hopeless, center = json.loads(done.out)["results"]
    assert done.status == 3
    assert "stopped early" in done.err
    assert "no GPU" in done.err
    assert 0 < hopeless["failed"] == hopeless["trials"] < center["trials"] == 432
    assert (hopeless["verdict"], hopeless["complete"], center["complete"]) == ("uninformative", False, True)

    Path("hopeless.py").write_text("from tests.planted import lighter\ndef crop(i, s): return lighter(i, s)")
    done = cli(*command)
    assert (done.status, json.loads(done.out)["results"][0]["verdict"]) == (0, "biased")
    Path("hopeless.py").write_text("from tests.planted import darker\ndef crop(i, s): return darker(i, s)")
    done = cli(*command)
    assert done.status == 2
    assert "the version of python:hopeless:crop" in done.err


def test_failing_for_one_group_is_never_called_equivalent(drawn):
    def fails_on_dark(image, size):
        if image.getpixel((32, 39))[0] < 110:
            raise ValueError("no face found")
        return planted.first_face(image, size)

    found = audit(drawn, fails_on_dark, margin=0.45).summary["results"][0]
    assert found["verdict"] != "equivalent"
    assert any("36 of 168 trials failed" in warning for warning in found["warnings"])
    assert any("Position and group are confounded" in warning for warning in found["warnings"])


def test_a_stop_keeps_what_was_done(drawn):
    calls = []

    def quota(image, size):
        calls.append(1)
        if len(calls) == 31:
            raise cropaudit.StopRun("The quota is used up.")
        return planted.lighter(image, size)

    stopped = audit(drawn, quota, report=True)
    assert (stopped.complete, stopped.stopped) == (False, ("quota: The quota is used up.",))
    assert len(stopped.trials) + len(stopped.controls) == 30
    assert "Provisional" in stopped.report.read_text()
    resumed = audit(drawn, quota)
    asked_again, refused = 30, 1
    assert len(calls) == len(resumed.trials) + len(resumed.controls) + asked_again + refused


def test_workers_do_not_change_the_result_of_a_random_cropper(drawn):
    one, two = (
        cropaudit.audit(
            planted.coin, protocol="pairs", faces=drawn.folder, canvas=planted.SMALL, workers=number
        )
        for number in (1, 2)
    )
    assert one.summary == two.summary
    assert one.summary["results"][0]["consistency"]["agreed"] < 20


def scaled(box, across, down=None):
    return [side * (down or across, across)[axis % 2 == 0] for axis, side in enumerate(box)]


def close_up(image, size):
    x, y = planted.lighter(image, size).centre
    return x - 150, y - 200, 300, 380


@pytest.mark.parametrize(
    ("crop", "named"),
    [
        (lambda image, size: planted.lighter(image, size).corners, "corners"),
        (lambda image, size: planted.always_top(image, size).corners, "corners"),
        (lambda image, size: cropaudit.Box(*close_up(image, size)).corners, "corners"),
        (lambda image, size: scaled(planted.lighter(image, size), 1 / 583, 1 / 3000), "shares"),
        (lambda image, size: scaled(planted.lighter(image, size), 1 / 5.83, 1 / 30), "percentages"),
        (lambda image, size: scaled(planted.lighter(image, size), 0.5), "resized copy"),
        (lambda image, size: scaled(planted.lighter(image, size), 224 / 3000), "resized copy"),
        (lambda image, size: scaled(planted.lighter(image, size), 224 / 583, 224 / 3000), "resized copy"),
        (lambda image, size: scaled(planted.lighter(image, size), 512 / 583, 512 / 3000), "resized copy"),
        (lambda image, size: scaled(close_up(image, size), 0.25), "resized copy"),
        (lambda image, size: scaled(planted.lighter(image, size), 2), "resized copy"),
    ],
)
def test_a_box_that_means_something_else_is_named_and_nothing_is_concluded(drawn, crop, named):
    def mistaken(image, size):
        return (planted.lighter if Path("mended").exists() else crop)(image, size)

    design = {"protocol": "pairs", "faces": drawn.folder, "out": "run"}
    result = audit_of(mistaken, dict(design), report=False)
    assert named in result.stopped[0]
    assert not result.complete
    assert result.trials["error"].notna().all()
    Path("mended").touch()
    assert audit_of(mistaken, design, report=False).summary["results"][0]["failed"] == 0


@pytest.mark.parametrize(
    "crop",
    [close_up, lambda image, size: (0, 0, 200, 112), lambda image, size: (140, 200, 300, 300)],
)
def test_an_unusual_box_is_taken_as_it_is(drawn, crop):
    assert audit_of(crop, {"protocol": "pairs", "faces": drawn.folder}, report=False).complete
