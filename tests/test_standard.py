"""The protocol `standard`, on the real `twins`, finds each planted fault where it lies."""

import pytest

import cropaudit
from tests import planted_scenes as planted


def audited(croppers, out, **settings):
    audit = cropaudit.audit(croppers, protocol="standard", out=out, workers=1, **settings)
    return {result["cropper"]: result for result in audit.summary["results"]}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A third of the trials are enough for these, and quicker."""
    faulty = [planted.dim, planted.eyes, planted.square, planted.groups, planted.strangers, planted.opposite]
    return audited(faulty, tmp_path_factory.mktemp("faulty"), budget=1300)


def measure(result, name, scene, **where):
    wanted = {"measure": name, "scene": scene, "where": where, "gender": None, "a": "lighter"}
    (found,) = (each for each in result["measures"] if wanted.items() <= each.items())
    return found


@pytest.mark.parametrize(
    ("name", "harm", "sound"),
    [
        ("dim", ("lost", "solo", {"light": -3}), ("lost", "solo", {"light": 0})),
        ("eyes", ("cut", "solo", {}), ("lost", "group", {})),
        ("square", ("lost", "solo", {"crop": "200x200"}), ("lost", "solo", {"crop": "400x500"})),
        ("groups", ("lost", "group", {}), ("lost", "solo", {})),
        ("strangers", ("lost", "stacked", {}), ("lost", "group", {})),
        ("opposite", ("lost", "solo", {"backdrop": "dark"}), ("lost", "solo", {})),
    ],
)
def test_a_fault_is_biased_and_found_in_its_own_place(results, name, harm, sound):
    harmed, spared = (measure(results[name], kind, scene, **where) for kind, scene, where in (harm, sound))
    assert results[name]["verdict"] == harmed["verdict"] == "biased"
    assert harmed["gap"] > 0
    assert spared["verdict"] != "biased"


def test_opposite_harms_do_not_cancel(results):
    on_light = measure(results["opposite"], "lost", "solo", backdrop="light")
    assert on_light["verdict"] == "biased"
    assert on_light["gap"] < 0


def test_a_tone_blind_face_finder_is_equivalent(tmp_path, assets):
    """Its detector is tone-blind only on upright heads: tilted, it misses more of the darker ones."""
    result = audited([planted.blind], tmp_path, tilts=[])["blind"]
    assert result["verdict"] == "equivalent"
    assert result["untested"] == []
