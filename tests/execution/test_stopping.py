"""A run stops at the first look that decides it, wherever and however its trials are carried out."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import cropaudit
from cropaudit.api import audit_of
from cropaudit.runs.record import read_record
from cropaudit.stats.alpha import looks
from tests import planted

DESIGN = {"protocol": "pairs", "canvas": planted.SMALL, "block": 8, "pairs": "all", "until_decided": True}


def audit(drawn, cropper, **settings):
    return audit_of(cropper, {**DESIGN, "faces": drawn.folder, **settings}, report=False)


def stored(result):
    """How many trials have an answer, after checking that they are those of a look before the last."""
    query = "SELECT count(trial), count(*) FROM trials LEFT JOIN results ON trial = id GROUP BY block"
    with closing(sqlite3.connect(result.folder / "trials.db")) as db:
        blocks = db.execute(query).fetchall()
    finished = sum(done == planned for done, planned in blocks)
    assert finished in looks(len(blocks))[:-1]
    assert not any(done for done, _ in blocks[finished:])
    return sum(done for done, _ in blocks)


class Counted(cropaudit.Cropper):
    isolate = False

    def __init__(self, quota=None, slow=False):
        self.quota, self.calls, self.info = quota, 0, cropaudit.CropperInfo("lighter", slow=slow)

    def crop(self, image, size):
        if self.calls == self.quota:
            raise cropaudit.StopRun("The quota is used up.")
        self.calls += 1
        return planted.lighter(image, size)


def test_it_stops_at_the_same_trial_on_any_number_of_workers(drawn):
    cropper = Counted()
    alone, several = audit(drawn, cropper), audit(drawn, planted.lighter, workers=3)
    assert (alone.verdict, alone.complete, alone.stopped) == ("biased", True, ())
    assert cropper.calls == stored(alone) == stored(several)
    assert alone.summary == several.summary
    whole = audit(drawn, Counted(), until_decided=False)
    assert alone.summary["results"][0]["trials"] < whole.summary["results"][0]["trials"]


def test_an_undecided_cropper_gets_every_trial(drawn):
    early, whole = (audit(drawn, planted.coin, until_decided=on, margin=0.01) for on in (True, False))
    assert early.verdict == "inconclusive"
    assert early.trials.drop(columns="time").equals(whole.trials.drop(columns="time"))


def test_a_resumed_run_stops_at_the_same_place(drawn):
    unbroken = audit(drawn, Counted())
    assert not audit(drawn, Counted(quota=stored(unbroken) - 5), out="run").complete
    for _ in range(2):
        resumed = audit(drawn, Counted(), out="run")
        assert (resumed.summary, stored(resumed)) == (unbroken.summary, stored(unbroken))


def test_a_platform_spends_no_trial_twice_and_none_beyond_the_deciding_look(drawn):
    unbroken, days = audit(drawn, Counted(slow=True)), []
    while not days or days[-1].calls:
        days.append(Counted(quota=30, slow=True))
        resumed = audit(drawn, days[-1], out="run")
    assert len(days) > 2
    assert resumed.summary == unbroken.summary
    assert sum(day.calls for day in days) == stored(resumed) == stored(unbroken)


def test_the_one_pass_path_stops_where_the_plain_one_does(assets, drawn):
    pytest.importorskip("torch")
    from cropaudit.croppers.twitter import Twitter

    class Bright(Twitter):
        """Its cells see no more than those of the network do."""

        def scores(self, image):
            rows, columns = super().scores(image).shape
            return np.asarray(image.getchannel("R").resize((columns, rows), Image.Resampling.BOX), np.float32)

    design = {"canvas": {"size": "32x1000", "gap": 500, "colour": "black"}, "crop": "32x300", "workers": 1}
    fast, plain = (audit(drawn, Bright("cpu"), **design, shortcuts=on) for on in (True, False))
    assert read_record(fast.folder).paths["twitter"]["one_pass"]
    assert (fast.summary, stored(fast)) == (plain.summary, stored(plain))
