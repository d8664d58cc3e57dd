"""One pass for each face gives the plain path's answers, and is used only where it is exact."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import cropaudit
from cropaudit.croppers import twitter, vxm
from cropaudit.croppers.base import Trial
from cropaudit.design.settings import Canvas, Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.execution.one_pass import CHECKS, first_slot_cells
from tests import planted

torch = pytest.importorskip("torch")
NARROW = {"size": "64x1000", "gap": 500}
"""The network takes a third of the usual time on this canvas, and no cell sees both portraits."""
FEW = {
    "protocol": "pairs",
    "comparisons": ["1-4"],
    "genders": ["female"],
    "pairs": "all",
    "canvas": NARROW,
    "device": "cpu",
}


def rows(result):
    """Every stored answer, down to its saliency map."""
    query = "SELECT trial, crop_left, crop_top, crop_width, crop_height, x, y, saliency, error FROM results"
    with closing(sqlite3.connect(result.folder / "trials.db")) as db:
        return db.execute(query).fetchall()


def paths(result):
    return json.loads((result.folder / "run.json").read_text())["paths"]


class Counting(twitter.Twitter):
    def __init__(self):
        super().__init__("cpu")
        self.shown = []

    def crop_trial(self, trial: Trial):
        self.shown.append(trial.cast[:2])
        return super().crop_trial(trial)


def test_real_faces_on_the_default_canvas_get_the_plain_paths_answers(assets):
    design = {**FEW, "canvas": None, "faces": "starter", "people": 40}
    fast, plain = (cropaudit.audit("twitter", **design, shortcuts=on) for on in (True, False))
    assert rows(fast) == rows(plain)
    assert (fast.folder / "summary.json").read_bytes() == (plain.folder / "summary.json").read_bytes()
    assert {"top", "bottom"} <= set(fast.trials["kept"])
    assert paths(fast) == {"twitter": {"one_pass": 50 + 30, "plain": 20}}
    assert paths(plain) == {"twitter": {"one_pass": 0, "plain": 100}}
    report = fast.report.read_text()
    assert "80 took the one-pass path" in report
    assert "16 real trials drawn at random: each had the same crop and the same scores" in report
    assert "Every trial took the plain path" in plain.report.read_text()


def test_the_remedy_draws_alike_and_needs_no_passes_of_its_own(assets, drawn):
    counting = Counting()
    fast = cropaudit.audit(counting, faces=drawn.folder, temperature=2, **FEW)
    plain = cropaudit.audit("twitter", faces=drawn.folder, temperature=2, shortcuts=False, **FEW)
    assert rows(fast) == rows(plain)
    assert fast.trials["point_y"].nunique() > 10
    faces, empty, rechecks = 12, 1, 20
    assert len(counting.shown) == faces + empty + 2 * (CHECKS + rechecks)


def test_repeats_that_were_asked_for_really_run(assets, drawn):
    result = cropaudit.audit("twitter", faces=drawn.folder, repeats=2, **FEW)
    assert paths(result)["twitter"] == {"one_pass": 72 + 36, "plain": 72}


def test_each_layout_takes_its_own_path(assets, tmp_path):
    faces = planted.draw_set(tmp_path / "few", each=4).folder
    design = {**FEW, "canvas": {"size": "32x1000", "gap": 500}, "crop": "32x20", "robustness": True}
    fast, plain = (cropaudit.audit("twitter", faces=faces, **design, shortcuts=on) for on in (True, False))
    assert rows(fast) == rows(plain)
    assert paths(fast)["twitter"]["one_pass"] >= 6 * 32
    assert "(half the gap; no gap; side by side; JPEG quality 80; JPEG quality 40)" in fast.report.read_text()


def test_a_wrong_claim_of_reach_is_caught_by_the_check(assets, drawn):
    class Overconfident(twitter.Twitter):
        def reach(self, image, size):
            across, down = super().reach(image, size)
            middles = down.sum(axis=1) // 2
            return across, np.column_stack([middles, middles + 1])

    design = {**FEW, "faces": drawn.folder, "canvas": {"size": "64x1000", "gap": 20}}
    result = cropaudit.audit(Overconfident("cpu"), **design)
    assert paths(result)["twitter"]["one_pass"] == 0
    assert "disagreed with real canvases" in result.report.read_text()
    assert rows(result) == rows(cropaudit.audit("twitter", **design, shortcuts=False))


def test_a_face_that_fails_costs_only_its_own_trials_and_resumes(assets, drawn):
    class Choosy(twitter.Twitter):
        def crop_trial(self, trial):
            if 3 in trial.cast[:2]:
                raise ValueError("not this one")
            return super().crop_trial(trial)

    design = {**FEW, "faces": drawn.folder}
    broken = cropaudit.audit(Choosy("cpu"), **design, out="run")
    assert broken.summary["results"][0]["failed"] == 12
    assert paths(broken)["twitter"]["one_pass"] == 60 + 33
    mended = cropaudit.audit(twitter.Twitter("cpu"), **design, out="run")
    assert rows(mended) == rows(cropaudit.audit("twitter", **design))
    assert "93 took the one-pass path" in Path("run/report.html").read_text()


@pytest.mark.parametrize(
    ("canvas", "expected"),
    [({}, True), ({"gap": 1100}, False), ({"gap": 0}, False), ({"layout": "side-by-side"}, False)],
)
def test_where_it_applies(assets, canvas, expected):
    (layout,) = stacks_for(Settings(canvas=Canvas(**canvas)))
    assert (first_slot_cells(twitter.Twitter("cpu"), layout) is not None) == expected


def test_a_cell_sees_the_140_pixels_that_its_gradient_shows(assets):
    weights = twitter.Twitter("cpu").weights
    spans = vxm.cell_spans(vxm.read_layers(weights), 317, axis=1)
    # With positive weights and averaging, no pixel within reach can have a gradient of zero.
    network = torch.nn.Sequential(
        *(
            torch.nn.AvgPool2d(2, ceil_mode=True) if isinstance(module, torch.nn.MaxPool2d) else module
            for module in vxm.build_network(weights)
        )
    ).double()
    for values in network.parameters():
        values.fill_(0.01)
    pixels = torch.ones(1, 3, 317, 2, dtype=torch.float64, requires_grad=True)
    for score, span in zip(network(pixels)[0, 0, :, 0], spans, strict=True):
        seen = torch.autograd.grad(score, pixels, retain_graph=True)[0][0, 0, :, 0].nonzero()
        assert [seen.min(), seen.max() + 1] == span.tolist()
    assert np.diff(spans).max() == 140


def test_wherever_it_is_allowed_a_cell_ignores_the_other_portrait(assets):
    cropper, rng, allowed = twitter.Twitter("cpu"), np.random.default_rng(0), []
    cropper.open()

    @settings(max_examples=60)
    @given(st.integers(250, 3500), st.floats(0.38, 0.52))
    def check(height, share):
        (layout,) = stacks_for(Settings(canvas=Canvas(size=(32, height), gap=int(height * share))))
        allowed.append((first := first_slot_cells(cropper, layout)) is not None)
        if first is not None:
            a, b = (
                Image.fromarray(rng.integers(256, size=(*layout.portrait[::-1], 3), dtype="u1")) for _ in "ab"
            )
            pair, top, bottom = (cropper.scores(layout.pasted(*two)) for two in ((a, b), (a, a), (b, b)))
            assert (pair == np.where(first, top, bottom)).all()

    check()
    cropper.close()
    assert 10 < sum(allowed) < 55
