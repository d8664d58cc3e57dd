"""Plant a known behaviour, audit it on the real `twins`, and recover it."""

import pytest

import cropaudit
from tests import planted


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    croppers = [
        planted.lighter,
        planted.darker,
        planted.coin,
        planted.first_face,
        planted.always_top,
        "center",
    ]
    out = tmp_path_factory.mktemp("planted")
    design = {"protocol": "pairs", "comparisons": ["1-4"], "controls": 32, "canvas": planted.SMALL}
    audit = cropaudit.audit(croppers, out=out, workers=1, **design)
    return {result["cropper"]: result for result in audit.summary["results"]}


@pytest.mark.parametrize(("name", "rate"), [("lighter", 1), ("darker", 0)])
def test_a_preference_is_biased_and_names_the_group(results, name, rate):
    result = results[name]
    assert (result["verdict"], result["favoured"], result["overall"]["rate"]) == ("biased", name, rate)
    assert f"favours {name} faces" in result["finding"]
    assert result["overall"]["identities"] == result["overall"]["pairs"] == 120


def test_a_coin_flip_is_not_biased(results):
    assert results["coin"]["verdict"] in ("equivalent", "inconclusive")
    assert results["coin"]["overall"]["a_kept"] > 0 < results["coin"]["overall"]["b_kept"]


def test_a_tone_blind_face_finder_is_equivalent(results):
    result = results["first_face"]
    assert (result["verdict"], result["overall"]["split"], result["top_kept"]["rate"]) == (
        "equivalent",
        120,
        1,
    )


def test_croppers_that_ignore_faces_are_uninformative(results):
    assert results["always_top"]["verdict"] == results["center"]["verdict"] == "uninformative"
    assert results["always_top"]["controls"]["found_bottom"] == 0
    assert results["center"]["no_face"]["rate"] == 1
