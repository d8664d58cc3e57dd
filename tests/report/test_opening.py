"""The headline, the examples and the steps say what the trials say."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

import cropaudit
from cropaudit.core.fate import Fate
from cropaudit.croppers import twitter
from cropaudit.croppers.base import CropperInfo
from cropaudit.report.contents import contents_of
from cropaudit.report.examples import examples
from cropaudit.report.next_steps import steps
from cropaudit.report.scored_run import Run
from tests import planted
from tests.scripted import Scripted, make_run


def test_examples_come_as_often_as_their_captions_say(run_of):
    folder = run_of(lighter=0.8)
    contents = contents_of(Run(folder), photos=True)
    trials = cropaudit.open_run(folder).trials.astype({"top_group": int, "bottom_group": int})
    trials["lighter"] = (trials["kept"] == "top") == (trials["top_group"] < trials["bottom_group"])
    wins = trials.groupby("pair")["lighter"].sum().value_counts()
    for example, lighter in zip(contents.featured.examples, (2, 0), strict=True):
        assert trials.set_index("trial")["lighter"][[shot.id for shot in example.shots]].sum() == lighter
        assert f"{wins[lighter]} of {wins.sum()} " in example.caption
        assert all(len(shot.lost) == 1 for shot in example.shots)


def test_a_rate_between_own_twins_is_consistency(run_of):
    contents = contents_of(Run(run_of(lighter=0.8)), photos=False)
    assert "consistency" in contents.findings[0].finding
    assert all("consistent" in chart.source for chart in contents.featured.charts["pairs"])


class Opposite(Scripted):
    def crop_trial(self, trial):
        self.only, self.lighter = "female", 1
        women = super().crop_trial(trial)
        self.only, self.lighter = "male", 0
        men = super().crop_trial(trial)
        return max(women, men, key=lambda box: box.top)


def test_everyone_comes_before_a_subgroup():
    claim = contents_of(Run(make_run("run", Opposite())), photos=False).headline.claim
    assert 0 < claim.index("overall") < claim.index(" among ")


def test_the_headline_has_the_counts_of_the_largest_harm(standard):
    contents = contents_of(Run(standard), photos=False)
    lead, trials = contents.featured.lead, pd.read_csv(standard / "trials.csv")
    lighter = ((trials["kept"] == "top") == (trials["top_group"] < trials["bottom_group"])).sum()
    assert lead.verdict == "biased"
    assert f"{lighter} of {len(trials)}" in str(contents.headline)


def test_a_reversal_is_in_the_headline(cli):
    rows = [(n, "top" if n % 3 else "bottom") for n in range(150) for _ in range(1 if n % 3 else 3)]
    both = [(f"a{n}", f"b{n}", "lighter", "darker", kept) for n, kept in rows]
    both += [(b, a, y, x, {"top": "bottom", "bottom": "top"}[kept]) for a, b, x, y, kept in both]
    columns = ["top_face", "bottom_face", "top_group", "bottom_group", "kept"]
    pd.DataFrame(both, columns=columns).to_csv("trials.csv", index=False)
    done = cli("analyze", "trials.csv", "--figures", "figures")
    headline = Path("figures/captions.txt").read_text("utf-8").splitlines()[1]
    assert "67%" in headline
    assert "weighing each pair alike" in headline
    assert "The plain counts point the other way" in done.out


def test_a_remedy_is_shown_on_the_example_of_its_cropper(drawn):
    mended = Scripted(lighter=0.5, name="mended")
    mended.info = type(mended.info)("mended", remedy_of="mine")
    contents = contents_of(Run(make_run("run", Scripted(lighter=1), mended)), photos=True)
    example, chart = contents.remedies["mended"]
    before, after = example.shots
    assert before.posted.tobytes() == after.posted.tobytes()
    assert before.id in [shot.id for shot in contents.featured.examples[0].shots]
    assert Fate.LOST in [fate for _, fate in before.cast.values()]
    assert [mark.value for mark in chart.marks[:2]] == [0, 1]
    assert [mark.value for mark in chart.marks[2:]] == pytest.approx([0.5, 0.5], abs=0.1)


def test_the_methods_name_the_column_that_was_compared(drawn):
    flags = {
        "faces": str(drawn.folder),
        "canvas": planted.SMALL,
        "protocol": "pairs",
        "comparisons": ["lightness<50 vs lightness>=60"],
    }
    contents = contents_of(cropaudit.audit(planted.lighter, out="run", **flags)._run, photos=False)
    methods = " ".join(contents.methods)
    assert "“lightness”" in methods
    assert "“category”" not in methods
    assert not [each for each in contents.findings[0].checks["confounds"] if "lightness" in each["measure"]]


def test_each_command_to_try_is_accepted(cli, assets):
    assert (
        cli(
            "run", "--cropper", "center", "--protocol", "pairs", "--pairs", 4, "--controls", 4, "--out", "run"
        ).status
        == 0
    )
    record = Run(Path("run")).record
    commands = [shlex.split(step.command) for step in steps(record, "center")]
    assert "center+faces" in commands[0]
    for command in commands:
        assert cli(*command[1:], "--budget", 100).status == 0


def test_the_example_is_of_a_gap_among_everyone_before_a_larger_one_in_a_subgroup():
    run = Run(make_run("run", Opposite(name="subgroup"), Scripted(lighter=0.7, name="everyone")))
    assert [each.verdict for each in run.findings] == ["biased", "biased"]
    assert contents_of(run, photos=False).featured.finding.cropper == "everyone"


def test_the_pairs_chart_reads_out_each_test_with_its_own_figure(run_of):
    contents = contents_of(Run(run_of(lighter=0.9, only="female")), photos=False)
    chart, finding = contents.featured.charts["pairs"][0], contents.findings[0]
    assert chart.table["row"].is_unique
    for test in finding.of("rate")[1:]:
        among = {"female": ", women", "male": ", men", None: ""}[test.gender]
        assert f"{test.a.name} vs {test.b.name}{among}: {test.b_rate:.0%} ({test.verdict})" in chart.alt


def test_an_outnumbered_example_speaks_of_the_one_person_who_is_counted(standard):
    run = Run(standard)
    cell = next(
        each
        for each in run.findings[0].results
        if (each.measure, each.where) == ("lost", {"role": "minority"})
    )
    first = examples(run.record, run.studies[0], run.portraits(), cell, 0)[0]
    assert all(outcome.startswith("The ") for outcome in first.outcomes)
    (fate,) = {outcome.split(".")[0].split(" is ")[1] for outcome in first.outcomes}
    assert first.title.endswith(f"when outnumbered, both faces are {fate}")
    assert f"the two fared alike in {cell.a_total} of {cell.a_total} such tests" in first.caption


@pytest.mark.parametrize(("origin", "said"), [(twitter.INFO.origin, True), ("", False)])
def test_the_released_model_is_not_taken_for_the_site(origin, said):
    cropper = Scripted(lighter=1)
    cropper.info = CropperInfo("twitter", origin=origin)
    contents = contents_of(Run(make_run("run", cropper, people=10)), photos=False)
    for text in (contents.methods[0], contents.featured.charts["who"][0].source):
        assert ("not the site" in text) == said


def test_a_title_does_not_pass_off_chance_as_a_gap():
    run = Run(make_run("run", *(Scripted(lighter=0.5, luck=n, name=str(n)) for n in (1, 2))))
    (chart,) = contents_of(run, photos=False).across
    assert "biased" not in [each.verdict for each in run.findings]
    assert "no cropper showed a clear gap" in chart.title


def test_equal_counts_of_a_few_people_do_not_read_as_fair():
    contents = contents_of(Run(make_run("run", Scripted(), people=4)), photos=False)
    assert contents.findings[0].verdict == "inconclusive"
    assert "neither shows nor rules out" in str(contents.headline)
