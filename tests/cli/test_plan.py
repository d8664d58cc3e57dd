import json

import pytest


@pytest.fixture
def plan(cli):
    return lambda *flags: json.loads(cli("plan", *flags, "--json").out)


def test_people_for_an_effect_and_a_power(plan):
    made = plan("--rate", "70%", "--power", "0.9")
    separate, crossed, twins = made["designs"]
    assert (made["format"], made["alpha"]) == (1, 0.05 / 6)
    assert all(0.9 <= design["power"] < 0.93 for design in made["designs"])
    assert crossed["people"] < separate["people"] == twins["people"] == twins["identities"]
    assert (separate["identities"], crossed["trials"]) == (2 * twins["people"], 2 * crossed["people"] ** 2)
    assert plan("--effect", "0.2", "--power", "90%") == plan("--rate", "0.3", "--power", "0.9") == made


def test_what_a_design_can_find(plan, cli):
    (design,) = plan("--people", "28", "--pairing", "separate", "--tests", "1")["designs"]
    assert design["power"] == pytest.approx(0.15, abs=0.03)  # By the exact binomial test.
    assert design["chance_equivalent"] == 0
    shown = cli("plan", "--people", "28", "--tests", "1").out
    assert f"{design['smallest_rate']:.1%}" in shown


def test_split_pairs_need_fewer_people(plan):
    assert plan("--split", "0.6")["designs"][0]["people"] < plan()["designs"][0]["people"] / 2


def test_the_impossible_is_said_to_be(cli):
    assert "none" in cli("plan", "--people", "2").out
    assert "out of reach" in cli("plan", "--rate", "0.5001").out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rate 60", "rate must lie between 0 and 1"),
        ("--rate 0.5", "no preference"),
        ("--rate nan", "rate must lie between"),
        ("--rate most", "such as 0.6 or 60%"),
        ("--effect 0.6", "--rate 0.6"),
        ("--effect 0.1 --rate 0.6", "Give one of them"),
        ("--power 1", "power must lie between"),
        ("--people 1", "from 2 to"),
        ("--tests 0", "from 1 to"),
        ("--margin 0.5", "margin must lie between"),
        ("--pairing twin", "Did you mean 'twins'?"),
        ("--protocol why", "no model of a library or of edits"),
        ("--split 0.9", "from 0 to 0.8"),
        ("--split 0.5 --pairing all", "Leave out --split"),
    ],
)
def test_bad_input_is_named(cli, flags, message):
    done = cli("plan", *flags.split())
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_what_standard_can_show_and_what_a_budget_costs(plan, tmp_path, monkeypatch):
    monkeypatch.setattr("cropaudit.stats.planner._MOST_AUDITS", 20)
    (tmp_path / "audit.toml").write_text('protocol = "standard"\nbudget = 300\n')
    full, thin = plan("--protocol", "standard"), plan(tmp_path / "audit.toml")
    assert [scene["scene"] for scene in full["scenes"]] == ["stacked", "solo", "group"]
    assert sum(scene["trials"] for scene in full["scenes"]) == full["trials"] <= 4000
    assert 290 <= thin["trials"] <= 300
    for large, small in zip(full["scenes"], thin["scenes"], strict=True):
        assert large["smallest_gap"] < large["smallest_gap_in_cell"]
        assert large["smallest_gap"] < small["smallest_gap"] / 2
        assert small["chance_equivalent"] < 0.2 < 0.8 < large["chance_equivalent"]


def test_too_few_people_can_show_no_gap(plan, cli):
    flags = ("--scene", "solo", "--people", "4")
    assert plan(*flags)["scenes"][0]["smallest_gap"] is None
    assert "none" in cli("plan", *flags).out


def test_the_two_kinds_of_plan_are_not_mixed(cli):
    refused = cli("plan", "--protocol", "standard", "--rate", "0.7")
    assert refused.status == 2
    assert "--rate" in refused.err
