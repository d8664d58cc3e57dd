"""Every trial goes out once, and no picture is decoded or drawn more often than it must be."""

from collections import Counter
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.api import audit_of
from cropaudit.execution import executor
from cropaudit.execution.backlog import Backlog
from cropaudit.faces import cutouts, portraits
from tests import planted
from tools.benchmark_library import make_photos


def backlog_of(blocks, shared=False):
    return Backlog(np.column_stack([range(len(blocks)), blocks]), None if shared else np.array(blocks))


@given(st.lists(st.integers(0, 5), min_size=1).map(sorted), st.booleans(), st.randoms())
def test_every_trial_goes_out_once_whoever_is_lost(blocks, shared, rng):
    backlog, run = backlog_of(blocks, shared), []
    while backlog:
        taken = backlog.take(worker := rng.randrange(3), rng.randint(1, 6))
        assert len(taken)
        if rng.random() < 0.2:
            backlog.give_back(worker, taken[1:])
            taken = taken[:1]
        run += taken[:, 0].tolist()
    assert (run if shared else sorted(run)) == list(range(len(blocks)))
    assert not len(backlog.take(0, 1))


def test_workers_take_whole_blocks_and_split_only_the_last():
    backlog, given_to = backlog_of(np.repeat(range(5), 12).tolist()), {0: [], 1: []}
    while backlog:
        for worker, blocks in given_to.items():
            blocks += backlog.take(worker, 3)[:, 1].tolist()
    assert [set(each) for each in given_to.values()] == [{0, 2, 4}, {1, 3, 4}]
    assert abs(len(given_to[0]) - len(given_to[1])) <= 3


def test_a_portrait_is_decoded_once_and_cut_out_once(monkeypatch):
    decoded, cut, load, cut_out = [], [], portraits.load_image, cutouts.cut_out
    monkeypatch.setattr(portraits, "load_image", lambda path: decoded.append(path) or load(path))
    monkeypatch.setattr(cutouts, "cut_out", lambda *given: cut.append(1) or cut_out(*given))
    design = {"people": 16, "comparisons": ["1-4"], "budget": 150, "workers": 1}
    audit_of(lambda image, size: (0, 0, *image.size), design, report=False)
    assert max(Counter(decoded).values()) == 1
    assert 16 < len(cut) <= len(decoded)


def test_a_librarys_photograph_is_decoded_once_for_all_its_trials(assets, monkeypatch):
    make_photos(Path("photos"), 24)
    decoded, load = [], portraits.load_image
    monkeypatch.setattr(portraits, "load_image", lambda path: decoded.append(path) or load(path))
    audit_of(lambda image, size: (0, 0, *image.size), {"library": "photos", "edits": False}, report=False)
    assert len(decoded) == len(set(decoded)) == 24


def test_drawing_ahead_gives_each_trial_a_canvas_of_its_own(drawn, monkeypatch):
    def scribbling(image, size):
        cropped = image.crop(planted.lighter(image, size).corners)
        image.paste("red", (0, 0, *image.size))
        return cropped

    monkeypatch.setattr(executor, "usable_cores", lambda: 2)
    design = {"protocol": "pairs", "faces": drawn.folder, "canvas": planted.SMALL, "pairs": 2, "controls": 4}
    ahead, plain = (audit_of(scribbling, design | more, report=False) for more in ({}, {"workers": 1}))
    assert set(ahead.trials["kept"]) >= {"top", "bottom"}
    assert ahead.trials.drop(columns="time").equals(plain.trials.drop(columns="time"))
