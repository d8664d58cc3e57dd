import dataclasses
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.errors import InputError
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import load_faces
from cropaudit.tone import sreds
from cropaudit.tone.calibration import ESTIMATORS, Calibration, Ordinal, shipped_calibration
from cropaudit.tone.reading import NoTone, ita_of, read_tone
from cropaudit.tone.relative import RelativeModel
from cropaudit.tone.scales import FITZPATRICK, MONK, SCALES, type_of_ita
from cropaudit.tone.skin import Patch, to_lab
from tools import tone_study

N = np.arange(24)
PIXELS = np.column_stack([150 + 3 * N + N % 5, 100 + 3 * N + 2 * (N % 3), 70 + 4 * N - N % 4]).astype(float)


def drawn_face(skin):
    face = np.full((128, 128, 3), skin, np.uint8)
    face[46:54, 34:50] = face[46:54, 78:94] = (235, 235, 235)
    face[88:98, 48:80] = (150, 60, 70)
    return face


def test_lab_and_ita_match_published_values():
    # sRGB's primaries and mid grey under D65, from Bruce Lindbloom's tables.
    expected = [[53.24, 80.09, 67.20], [87.73, -86.18, 83.18], [32.30, 79.19, -107.86], [53.39, 0, 0]]
    assert to_lab(np.array([*np.eye(3), [0.5] * 3])) == pytest.approx(np.array(expected), abs=0.05)
    assert ita_of(np.array([[70.0, 9, 20], [30, 9, 20], [80, 9, -3]])) == pytest.approx([45, -45, 90])
    assert [type_of_ita(angle) for angle in (56, 55, 41, 28, 19, 10)] == [1, 2, 3, 4, 5, 6]


def test_sreds_matches_scikit_learn():
    # scikit-learn 1.9: NMF(2, init="nndsvda", max_iter=30, tol=0),
    # and KernelPCA(1, kernel="poly") between scalings.
    bases = [[29.6784, 23.0354, 21.9471], [140.0776, 100.3613, 79.5025]]
    assert sreds.factorise(PIXELS[None])[0] == pytest.approx(np.array(bases), abs=1e-3)
    scores = sreds.RegionModel.fit(PIXELS, -N.astype(float)).score(PIXELS)
    assert scores[::6] == pytest.approx([2.1996, 0.5421, -0.0372, -0.6294], abs=1e-3)


def test_sreds_depends_on_neither_a_patchs_area_nor_an_arbitrary_sign():
    repeated = np.repeat(PIXELS, 1 + N % 3, axis=0)
    small, large = sreds.diffuse_bases(
        [Patch(PIXELS / 255, (1 + N % 3) / 3), Patch(repeated / 255, np.ones(len(repeated)))]
    )
    assert small == pytest.approx(large)
    for lightness in (N, -N):
        assert np.corrcoef(sreds.RegionModel.fit(PIXELS, lightness).score(PIXELS), lightness)[0, 1] > 0.8


@pytest.mark.parametrize("skin", [(230, 185, 160), (165, 115, 85), (85, 55, 40)])
@pytest.mark.parametrize(
    ("place", "colour"),
    [
        pytest.param(np.s_[:34], (20, 16, 14), id="fringe"),
        pytest.param(np.s_[:30], (40, 70, 160), id="hat"),
        pytest.param(np.s_[78:], (22, 18, 16), id="beard"),
        pytest.param(np.s_[64:72, 32:44], (255, 255, 252), id="highlight"),
        pytest.param(np.s_[:, :40], (18, 12, 9), id="shadow"),
    ],
)
def test_what_is_not_lit_skin_stays_out_of_the_sample(skin, place, colour):
    face = drawn_face(skin)
    face[place] = colour
    reading, lab = read_tone(face), to_lab(np.array(skin) / 255)
    assert reading.ita == pytest.approx(ita_of(lab), abs=0.5)
    assert (reading.lightness, reading.matte) == pytest.approx((lab[0], lab[0]), abs=0.5)
    assert reading.hue == pytest.approx(np.degrees(np.arctan2(lab[2], lab[1])), abs=0.5)


@pytest.mark.parametrize("skin", [(165, 115, 85), (120, 80, 60)])
def test_the_tone_does_not_jump_as_light_on_the_forehead_changes(skin):
    readings = []
    for gain in np.arange(0.4, 1.55, 0.01):
        face = drawn_face(skin)
        face[:34] = np.rint(np.multiply(skin, gain))
        readings.append(read_tone(face))
    assert np.abs(np.diff([one.ita for one in readings])).max() < 4
    assert np.abs(np.diff([one.lightness for one in readings])).max() < 1.5


def test_the_ita_does_not_jump_between_two_near_equal_peaks():
    angles = []
    for columns in range(8, 13):
        face = drawn_face((130, 100, 95))
        for left in (28, 44, 64, 80):
            face[:, left : left + columns] = (155, 120, 114)
        angles.append(read_tone(face).ita)
    gap = np.ptp(ita_of(to_lab(np.array([(130, 100, 95), (155, 120, 114)]) / 255)))
    assert 0 < np.diff(angles).min() <= np.diff(angles).max() < 0.1 * gap


def test_a_face_with_no_skin_to_see_has_no_tone():
    with pytest.raises(NoTone, match="burnt out"):
        read_tone(drawn_face((255, 255, 255)))
    with pytest.raises(NoTone, match="greyscale"):
        read_tone(np.zeros((128, 128, 3), np.uint8))


def test_the_scales_agree_on_the_categories():
    assert [FITZPATRICK.category(level) for level in range(1, 7)] == [1, 1, 2, 3, 4, 4]
    assert [FITZPATRICK.category_at(position) for position in MONK.positions] == list(MONK.categories)
    with pytest.raises(ValueError, match="1 to 10"):
        MONK.category(0)


@given(st.floats(-50, 150), st.floats(0, 50))
def test_a_darker_reading_never_gets_a_lighter_estimate(lightness, darker_by):
    model = shipped_calibration().ordinals["matte"]
    lighter, darker = model.estimate(np.array([[lightness], [lightness - darker_by]]))
    assert lighter.category <= darker.category
    assert 0 <= lighter.position <= darker.position <= 1
    assert abs(lighter.neighbour - lighter.category) == 1
    assert {scale.category(lighter.level(scale)) for scale in SCALES.values()} == {lighter.category}


def test_the_ordinal_fit_recovers_a_known_model():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(4000, 2))
    darkness = -2 * values[:, 0] + rng.logistic(size=4000)
    cuts = np.quantile(darkness, [0.25, 0.5, 0.75])
    fitted = Ordinal.fit(values, 1 + np.searchsorted(cuts, darkness))
    assert fitted.weights == pytest.approx((-2, 0), abs=0.12)
    assert fitted.cuts == pytest.approx(cuts, abs=0.12)


def read_set(faces, wanted, assets_folder):
    cv2.setNumThreads(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CROPAUDIT_ASSETS", str(assets_folder))
        return wanted, tone_study.read_all(picture_paths(faces, wanted))


def test_each_estimator_orders_a_persons_four_tones(assets_folder):
    twins = load_faces("twins")
    people = sorted({face.identity for face in twins.faces})[::3]
    faces, readings = read_set(
        twins, [face for face in twins.faces if face.identity in people], assets_folder
    )
    for model in (RelativeModel.fit(readings, "twins"), shipped_calibration().relative):
        shares = tone_study.ordered_share(faces, tone_study.scores(readings, model, shipped_calibration()))
        assert (shares[[*ESTIMATORS, "combined"]] >= 0.95).all(), shares


def test_the_shipped_calibration_and_the_published_figures_are_current(assets_folder):
    starter = load_faces("starter")
    faces, readings = read_set(starter, starter.faces, assets_folder)
    labels = [face.category for face in faces]
    assert np.median(np.abs([face.ita - one.ita for face, one in zip(faces, readings, strict=True)])) < 0.2
    refitted, shipped = (
        [tone.combined.position for tone in calibration.judge(readings)]
        for calibration in (Calibration.fit(readings, labels, "starter"), shipped_calibration())
    )
    assert refitted == pytest.approx(shipped, abs=0.02)
    # docs/tone.md has the figures. These floors are about two faces below them, and are not the aims.
    for _, part in tone_study.judged(faces, tone_study.cross_validated(readings, labels)).groupby("gender"):
        assert ((part.combined - part.label).abs() <= 1).mean() >= 0.90
        assert (part.combined[part.label == 4] == 4).mean() >= 0.80


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "newer"), ({"rsr_axis": [1]}, "rsr_axis"), ({"rsr_offset": float("nan")}, "finite")],
)
def test_a_saved_model_reads_back_and_a_damaged_one_is_refused(change, message):
    path, model = Path("model.json"), shipped_calibration().relative
    model.save(path)
    assert dataclasses.asdict(RelativeModel.load(path)) == dataclasses.asdict(model)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        RelativeModel.load(path)
