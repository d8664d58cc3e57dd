"""Stored answers are reused only if the cropper still gives them."""

import random

import pytest

import cropaudit
from cropaudit.api import audit_of
from cropaudit.errors import CropperChanged
from cropaudit.execution.resume_check import ASKED_AGAIN
from tests import planted


class Service(cropaudit.Cropper):
    """Its version never changes, whatever it does."""

    isolate = False

    def __init__(self, choose=planted.lighter, quota=None, name="service"):
        self.choose, self.quota, self.calls, self.info = choose, quota, 0, cropaudit.CropperInfo(name)

    def crop(self, image, size):
        if self.calls == self.quota:
            raise cropaudit.StopRun("The quota is used up.")
        self.calls += 1
        return self.choose(image, size)


@pytest.fixture
def audit(drawn):
    design = {"protocol": "pairs", "faces": drawn.folder, "canvas": planted.SMALL, "out": "run"}
    return lambda *croppers: audit_of(croppers, dict(design), report=False)


def failing(when):
    def crop(image, size):
        if when(image):
            raise OSError("no answer")
        return planted.lighter(image, size)

    return crop


@pytest.mark.parametrize("now", [planted.darker, failing(lambda image: image.getpixel((32, 39))[0] < 110)])
def test_a_changed_cropper_is_refused_before_any_other_runs(audit, now):
    audit(Service(quota=0, name="other"), Service(quota=100))
    with pytest.raises(CropperChanged, match="service has changed"):
        audit(other := Service(name="other"), Service(now))
    assert other.calls == 0


def test_an_unchanged_cropper_is_asked_a_few_trials_once(audit):
    audit(Service())
    assert audit(again := Service()).complete
    assert again.calls == ASKED_AGAIN


def test_neither_chance_nor_passing_failures_are_a_change(audit):
    rng = random.Random(0)
    audit(Service(), Service(planted.choosing(rng.choice), name="coin"))
    flaky = Service(failing(lambda _: rng.random() < 0.4))
    assert audit(flaky, Service(planted.choosing(rng.choice), name="coin")).complete


@pytest.mark.parametrize(
    ("behaviour", "cause"), [({"quota": 3}, "quota"), ({"choose": failing(bool)}, "no answer")]
)
def test_a_stop_during_the_check_stops_that_cropper_alone(audit, behaviour, cause):
    audit(Service(quota=100), Service(quota=100, name="other"))
    stopped = audit(Service(**behaviour), Service(name="other"))
    (said,) = stopped.stopped
    assert cause in said
    first, second = stopped.summary["results"]
    assert (first["complete"], first["failed"], second["complete"]) == (False, 0, True)
    assert audit(Service(), Service(name="other")).complete
    with pytest.raises(cropaudit.StopRun, match=cause):  # Unchecked answers never pass as a finished run.
        audit(Service(**behaviour), Service(name="other"))
