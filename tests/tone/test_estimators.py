import dataclasses
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.errors import InputError
from cropaudit.faces.detection import Detector
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import face_table, load_faces
from cropaudit.images.reading import load_image
from cropaudit.tone import sreds
from cropaudit.tone.estimate import estimate
from cropaudit.tone.reading import NoTone, ita_of, read_tone
from cropaudit.tone.relative import RelativeModel, starter_model
from cropaudit.tone.scales import FITZPATRICK, MONK, type_of_ita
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


def test_burnt_out_cheeks_are_told_of():
    assert "the face is overexposed" in read_tone(drawn_face((255, 215, 185))).cautions
    assert "the face is overexposed" not in read_tone(drawn_face((245, 205, 175))).cautions


def test_a_face_with_no_skin_to_see_has_no_tone():
    with pytest.raises(NoTone, match="burnt out"):
        read_tone(drawn_face((255, 255, 255)))
    with pytest.raises(NoTone, match="greyscale"):
        read_tone(np.zeros((128, 128, 3), np.uint8))


def test_a_grey_face_has_no_tone_whatever_is_around_it_and_an_ashen_one_has():
    face = np.full((128, 128, 3), (40, 160, 60), np.uint8)
    face[20:104, 34:94] = drawn_face((150, 110, 90)).mean(axis=2, keepdims=True)[20:104, 34:94]
    with pytest.raises(NoTone, match="greyscale"):
        read_tone(face)
    assert read_tone(drawn_face((52, 49, 47))).ita < 0


def test_the_scales_agree_on_the_categories():
    assert [FITZPATRICK.category(level) for level in range(1, 7)] == [1, 1, 2, 3, 4, 4]
    assert [FITZPATRICK.category_at(position) for position in MONK.positions] == list(MONK.categories)
    with pytest.raises(ValueError, match="1 to 10"):
        MONK.category(0)


def test_categories_follow_the_published_cut_points():
    found = [estimate(angle) for angle in (90, 41.1, 41, 29, 28, 20, 19, -90)]
    assert [one.category for one in found] == [1, 1, 2, 2, 3, 3, 4, 4]
    assert [one.neighbour for one in found] == [2, 2, 1, 3, 2, 4, 3, 3]
    assert estimate(61).confidence == pytest.approx(0.8413, abs=1e-4)  # One standard deviation inside.


@given(st.floats(-90, 90), st.floats(-90, 90))
def test_a_darker_reading_never_gets_a_lighter_estimate(first, second):
    lighter, darker = estimate(max(first, second)), estimate(min(first, second))
    assert lighter.category <= darker.category
    assert 0 <= lighter.position <= darker.position <= 1
    assert lighter.neighbour in {lighter.category - 1, lighter.category + 1} - {0, 5}
    assert FITZPATRICK.category(lighter.fitzpatrick) == MONK.category(lighter.monk) == lighter.category


def test_each_measure_orders_a_persons_four_tones(assets):
    cv2.setNumThreads(1)
    twins = load_faces("twins")
    people = sorted({face.identity for face in twins.faces})[::10]
    faces = [face for face in twins.faces if face.identity in people]
    table = face_table(faces)[["identity", "category"]].join(tone_study.measure(picture_paths(twins, faces)))
    assert (tone_study.ordered_share(table) == 1).all()


@pytest.mark.parametrize("name", ["london", "starter"])
def test_the_shipped_angles_are_current(assets, name):
    faceset = load_faces(name)
    faces = faceset.faces[::8]
    measured = tone_study.measure(picture_paths(faceset, faces))
    assert (measured.ita - [face.ita for face in faces]).abs().median() < 0.2


@pytest.mark.parametrize("name", ["male-7", "female-1"])
def test_a_masked_or_dim_face_is_never_taken_as_it_stands(assets, name):
    starter, detector = load_faces("starter"), Detector()
    (path,) = picture_paths(starter, [face for face in starter.faces if face.id == name])
    image = load_image(path).reduce(2)
    box = detector.find(image)[0].box
    assert set(tone_study.read(image, detector).cautions) <= {"little skin is visible"}
    for fault, spoil in tone_study.FAULTS.items():
        if not fault.startswith(("+", "-1")):
            reading = tone_study.read(spoil(image, box), detector)
            assert reading is None or any("mask" in one or "dim" in one for one in reading.cautions), fault


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "newer"), ({"rsr_axis": [1]}, "rsr_axis"), ({"rsr_offset": float("nan")}, "finite")],
)
def test_a_saved_model_reads_back_and_a_damaged_one_is_refused(change, message):
    path, model = Path("model.json"), starter_model()
    model.save(path)
    assert dataclasses.asdict(RelativeModel.load(path)) == dataclasses.asdict(model)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        RelativeModel.load(path)
