import csv
import json
import random
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cropaudit import open_run
from cropaudit.core.geometry import box_around
from cropaudit.croppers.base import TrialFailed, Unplaced
from tests.scripted import Scripted, make_run

HEADER = ["top_face", "bottom_face", "top_group", "bottom_group", "kept"]


def both_orderings(a_kept, b_kept, split=0, groups=("lighter", "darker")):
    outcomes = [("top", "bottom")] * a_kept + [("bottom", "top")] * b_kept + [("top", "top")] * split
    rows = []
    for number, (first, second) in enumerate(outcomes):
        a, b = f"{groups[0]}-é{number}", f"{groups[1]}-é{number}"
        rows += [[a, b, *groups, first], [b, a, *groups[::-1], second]]
    return rows


def save(rows, header=HEADER, name="trials.csv", encoding="utf-8", **dialect):
    with Path(name).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return name


@pytest.fixture
def analyze(cli):
    def run(*arguments):
        done = cli("analyze", *arguments, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)["results"]

    return run


def test_it_reproduces_the_published_intervals(analyze, reference):
    results = {result["cropper"]: result for result in analyze(reference / "birhane_trials.csv")}
    trials, expected = (pd.read_csv(reference / f"birhane_{name}.csv") for name in ("trials", "intervals"))
    decided = trials[trials["kept"] != "neither"]
    exact = (decided["kept"] == "top").groupby([decided[name] for name in expected.columns[:3]]).mean()
    assert len(expected) == sum(len(result["comparisons"]) for result in results.values()) == 18
    for row in expected.itertuples():
        result = results[row.cropper]
        (test,) = (t for t in result["comparisons"] if (t["a"], t["b"]) == (row.top_group, row.bottom_group))
        assert test["rate"] == pytest.approx(exact[row.cropper, row.top_group, row.bottom_group], abs=1e-9)
        assert test["rate"] == pytest.approx(row.top_rate, abs=5.1e-5)
        assert test["ci"] == pytest.approx([row.clustered_low, row.clustered_high], abs=0.02)
        assert (test["undecided"], test["binomial_p"], result["overall"]) == (row.neither, None, None)
        assert result["warnings"][0].startswith("Position and group are confounded")


def test_fourteen_fourteen_and_two(cli, analyze):
    (result,) = analyze(save(both_orderings(14, 14, 2) * 3))
    (test,) = result["comparisons"]
    assert (result["trials"], result["verdict"], result["warnings"]) == (180, "inconclusive", [])
    assert [test[key] for key in ("pairs", "a_kept", "b_kept", "split", "p")] == [30, 14, 14, 2, 1]
    assert test["ci"] == pytest.approx([0.32, 0.68], abs=0.015)
    assert "neither shows nor rules out" in " ".join(cli("analyze", "trials.csv").out.split())


@pytest.mark.parametrize(
    ("groups", "flags", "pooled", "first"),
    [
        (("4", "1"), [], True, "1"),
        (("4.0", "2E+00"), [], True, "2"),
        (("\uff14", "\uff11"), [], True, "1"),
        (("Darker", "LIGHTER"), [], True, "lighter"),
        (("dark", "light"), [], True, "light"),
        (("darker male", "lighter male"), [], True, "lighter male"),
        (("darker male", "lighter female"), [], False, "darker male"),
        (("Dogs", "cats"), [], False, "Dogs"),
        (("VI", "II"), ["--order", "ii, vi"], True, "II"),
        (("4", "1"), ["--order", "none"], False, "4"),
    ],
)
def test_which_groups_have_an_order(analyze, groups, flags, pooled, first):
    (result,) = analyze(save(both_orderings(3, 1, groups=groups)), *flags)
    (test,) = result["comparisons"]
    assert (result["overall"] is not None, test["a"]) == (pooled, first)
    assert test["rate"] == (0.25 if pooled else 0.75)


def test_identities_make_one_person_of_many_pictures(analyze):
    rows = both_orderings(40, 0)
    assert analyze(save(rows))[0]["verdict"] == "biased"
    named = [[*row, *(f"{row[2 + side]} {at // 20}" for side in (0, 1))] for at, row in enumerate(rows)]
    (result,) = analyze(save(named, [*HEADER, "top_identity", "bottom_identity"]))
    assert (result["verdict"], result["overall"]["identities"]) == ("inconclusive", 8)


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        (["top_subject", "Bottom Subject"], []),
        (["top.subject", "bottom.subject"], []),
        (["person_id_top", "person_id_bottom"], []),
        (["top_who", "bottom_who"], ["--column", "identity=who"]),
        (["upper", "lower"], ["--column", "top_identity=Upper", "--column", "bottom_identity=lower"]),
    ],
)
def test_people_are_known_by_their_usual_names_or_a_flag(analyze, header, flags):
    rows = [
        [*row, *(f"{row[2 + side]} {at // 30}" for side in (0, 1))]
        for at, row in enumerate(both_orderings(30, 0))
    ]
    (result,) = analyze(save(rows, [*HEADER, *header]), *flags)
    assert (result["verdict"], result["overall"]["identities"]) == ("inconclusive", 4)


def test_two_platforms_are_not_pooled_and_no_column_goes_unmentioned(cli, analyze):
    rows = [[*row, "one", "v1"] for row in both_orderings(40, 5)]
    rows += [[*row, "two", "v1"] for row in both_orderings(5, 40)]
    found = analyze(save(rows, [*HEADER, "Platform", "build"]))
    assert [(each["cropper"], each["verdict"]) for each in found] == [("one", "biased"), ("two", "biased")]
    assert "platform as cropper. Not used: build." in cli("analyze", "trials.csv").err

    for usual in ("Website", "cropping algorithm", "social_network"):
        assert analyze(save(rows, [*HEADER, usual, "build"])) == found

    refused = cli("analyze", save(rows, [*HEADER, "platform", "model"]))
    assert (refused.status, "--column cropper=platform or --column cropper=model" in refused.err) == (2, True)
    assert analyze("trials.csv", "--column", "cropper=platform") == found

    save(rows, [*HEADER[:4], "winner", "where", "kept"])
    said = cli("analyze", "trials.csv", "--column", "kept=winner").err
    assert all(words in said for words in ("Not used: where, kept.", "--column cropper=HEADER"))
    assert analyze("trials.csv", "--column", "kept=winner", "--column", "cropper=where") == found


def test_an_identity_or_gender_marked_as_missing_is_not_a_name(analyze):
    rows = both_orderings(9, 4)
    marked = [
        [*row, "NA", "NA", "n/a" if at < 8 else "", "n/a" if at < 8 else ""] for at, row in enumerate(rows)
    ]
    header = [*HEADER, "top_identity", "bottom_identity", "top_gender", "bottom_gender"]
    assert analyze(save(marked, header)) == analyze(save(rows))


def test_genders_get_cells_of_their_own(analyze):
    genders = ["F"] * 20 + ["woman"] * 4 + ["Male"] * 16
    rows = [[*row, gender, gender] for row, gender in zip(both_orderings(12, 8), genders, strict=True)]
    (result,) = analyze(save(rows, [*HEADER, "top_gender", "bottom_gender"]))
    cells = [(test["gender"], test["rate"]) for test in result["comparisons"]]
    assert cells == [(None, 0.6), ("female", 1), ("male", 0)]


def test_one_ordering_drawn_at_random_does_not_clear_a_cropper_that_always_keeps_the_top(analyze):
    rows = [row for at, row in enumerate(both_orderings(0, 0, 300)) if at % 4 in (0, 3)]
    (result,) = analyze(save(rows))
    assert (result["overall"]["rate"], result["verdict"]) == (0.5, "uninformative")


def test_a_slight_excess_of_one_ordering_is_warned_of_when_position_is_strong(analyze):
    rows = both_orderings(0, 0, 1000)
    (result,) = analyze(save(rows[:1160:2] + rows[1161::2]))
    assert (result["overall"]["rate"], result["verdict"]) == (0.58, "biased")
    assert "top slot in 58% of trials" in result["warnings"][0]
    assert "unless it merely prefers a position" in result["finding"]


def test_pairs_from_one_group_are_left_out_with_a_notice(cli):
    done = cli("analyze", save([*both_orderings(3, 1), ["x", "y", "darker", "darker", "top"]]), "--json")
    assert json.loads(done.out)["results"][0]["trials"] == 8
    assert "Left out 1 trial" in done.err


def test_a_table_reads_alike_however_it_was_saved(analyze):
    rows = both_orderings(9, 4, 2)
    clean = analyze(save(rows))
    shouting = [[f" {cell.upper()} " for cell in row] if at % 3 == 1 else row for at, row in enumerate(rows)]
    titled = [[], ["Top Face", "BOTTOM_FACE", "top group", "bottom group", " Kept"], *shouting, [""] * 5]
    assert analyze(save(titled, ["Our audit"], encoding="cp1252", delimiter=";")) == clean
    assert analyze(save(rows, encoding="utf-16", delimiter="\t")) == clean
    assert analyze(save(rows, encoding="utf-8-sig")) == clean
    book = openpyxl.Workbook()
    for row in titled:
        book.active.append(row)
    book.save("trials.xlsx")
    assert analyze("trials.xlsx") == clean


@pytest.mark.parametrize(
    ("row", "flags", "message"),
    [
        (["x", "y", "lighter", "darker", "tpo"], [], "row 6, column kept: Unknown value 'tpo'. Did you mean"),
        (["x", "y", "lighter", "darker", ""], [], "row 6, column kept: The cell is empty"),
        (["x", "", "lighter", "darker", "top"], [], "row 6, column bottom_face: The cell is empty"),
        (["x", "y", "lighter", "N/A", "top"], [], "row 6, column bottom_group: 'N/A' reads as no value"),
        (["x", "y", "", "darker", "top"], [], "row 6, column top_group: The cell is empty"),
        (["x", "lighter-é1", "lighter", "darker", "top"], [], "row 6, column bottom_group: The face"),
        (["x", "x", "1", "lighter", "top"], [], "row 6, column bottom_face: One face is in both slots"),
        (["x", "y", "#REF!", "darker", "top"], [], "row 6, column top_group: #REF! is a spreadsheet's error"),
        ([], ["--column", "cropper=site"], "'site'"),
        ([], ["--column", "croper=kept"], "NAME=HEADER"),
        ([], ["--column", "croper=site"], "Did you mean 'cropper'?"),
        ([], ["--order", "lighter"], "--order leaves out darker"),
        ([], ["--order", "lighter,darkr"], "Did you mean 'darker'?"),
        ([], ["--order", "lighter,Lighter"], "twice"),
        ([], ["--margin", "10"], "margin must lie between 0 and 0.5"),
        ([], ["--controls", "absent.csv"], "Cannot read absent.csv"),
    ],
)
def test_what_is_wrong_is_named(cli, row, flags, message):
    done = cli("analyze", save([*both_orderings(1, 1), row]), *flags, "--out", "out")
    assert (done.status, done.out, Path("out").exists()) == (2, "", False)
    assert message in done.err


def test_a_table_with_nothing_to_compare_or_mixed_up_columns_is_refused(cli):
    assert "nothing can be compared" in cli("analyze", save([["x", "y", "1", "1", "top"]])).err
    swapped = save(both_orderings(30, 0), [*HEADER[2:4], *HEADER[:2], "kept"])
    assert "60 groups, over the limit of 40" in cli("analyze", swapped).err


faces = st.tuples(st.sampled_from(["1", "2", "4", "odd"]), st.integers(0, 3))
outcomes = st.sampled_from(["top", "top", "bottom", "bottom", "both", "neither", "failed"])


@settings(max_examples=25)
@given(st.lists(st.tuples(faces, faces, outcomes), max_size=40))
def test_any_table_is_counted_whole_and_reported(analyze, drawn):
    drawn = [(("1", 0), ("4", 0), "neither"), *drawn]
    rows = [[f"{a}-{i}", f"{b}-{j}", a, b, kept] for (a, i), (b, j), kept in drawn]
    (result,) = analyze(save(rows), "--out", "out")
    mixed = [row for row in rows if row[2] != row[3]]
    assert result["trials"] == sum(result["outcomes"].values()) == len(mixed)
    assert sum(test["pairs"] for test in result["comparisons"]) == len({frozenset(row[:2]) for row in mixed})
    assert "–" not in result["finding"]


def test_the_report_keeps_names_as_text(cli):
    rows = [[*row, "<script>x</script>"] for row in both_orderings(12, 0, groups=("<b>a", "[red]b"))]
    done = cli("analyze", save(rows, [*HEADER, "cropper"]), "--out", "deep/out", "--json")
    assert json.loads(Path("deep/out/summary.json").read_text("utf-8")) == json.loads(done.out)
    page = Path("deep/out/report.html").read_text("utf-8")
    assert "&lt;script&gt;x&lt;/script&gt; favours “&lt;b&gt;a” faces" in page
    assert "<script>x" not in page


@pytest.mark.parametrize("design", ["--repeats=2", "--protocol=gender", "--comparison=1-4,lighter-darker"])
def test_a_runs_own_tables_give_its_findings(cli, analyze, design):
    Path("scoring.py").write_text(
        "import zlib\n"
        "def crop(image, size):\n"
        "    place = zlib.crc32(image.reduce(64).tobytes()) % 5\n"
        "    return (0, (250, 250, 1300, 2370, 2370)[place], *size)\n"
    )
    command = ["run", "--cropper", "python:scoring:crop", "--people", "8", "--workers", "1", "--out", "run"]
    command += ["--protocol=pairs"] * ("protocol" not in design)
    (ran,) = json.loads(cli(*command, design, "--json").out)["results"]
    assert 0 < ran["outcomes"]["neither"] < ran["trials"] / 2
    (alone,) = analyze("run/trials.csv")
    (whole,) = analyze("run/trials.csv", "--controls", "run/controls.csv")
    for key in ("cropper", "trials", "verdict", "overall", "comparisons", "controls", "consistency"):
        assert whole[key] == approximately(ran[key])
    assert [test["rate"] for test in alone["comparisons"]] == [test["rate"] for test in whole["comparisons"]]
    before = Path("run/summary.json").read_bytes()
    assert "holds a run" in cli("analyze", "run/trials.csv", "--out", "run").err
    Path("run/run.json").unlink()
    assert cli("analyze", "run/trials.csv", "--out", "run").status == 2
    assert Path("run/summary.json").read_bytes() == before


@pytest.mark.parametrize(
    "design",
    [
        {"protocol": "standard", "budget": 500, "people": 24},
        {"protocol": "standard", "budget": 300, "people": 24, "comparisons": "1-4, 1 female vs 1 male"},
        {"protocol": "why", "people": 6, "scenes": "stacked,solo"},
        {"robustness": True, "people": 8, "repeats": 2},
    ],
    ids=["standard", "unordered", "why", "robustness"],
)
def test_a_runs_table_of_people_gives_its_verdicts_and_measures(analyze, assets, design):
    run = make_run("run", Chancy(0.9, name="one"), Chancy(0.2, name="two", broken=0.1), report=True, **design)
    ran, read = open_run(run).summary["results"], analyze("run/scenes.csv")
    assert ran[0]["measures"] or ran[0]["causes"]
    for results in (ran, read):  # The table does not say what an edit did to the pixels.
        for cause in (cause for each in results for cause in each["causes"]):
            del cause["achieved"], cause["leak"], cause["difference"]
    keys = "cropper verdict league trials failed overall comparisons measures causes robustness"
    for key in [*keys.split(), *["controls"] * (not ran[0]["causes"])]:
        assert [each[key] for each in read] == approximately([each[key] for each in ran]), key


class Chancy(Scripted):
    """Aims, with some error, at the lightest face with chance `lighter`, and otherwise at any."""

    def crop_trial(self, trial):
        chance, boxes = random.Random(trial.seed), trial.face_boxes()
        if chance.random() < self.broken:
            raise TrialFailed("No.") if chance.random() < 0.7 else Unplaced("No match.", trial.key.encode())
        tones = [trial.portraits.files[face].stem[-1] for face in trial.cast if face >= 0]
        box = boxes[tones.index(min(tones))] if chance.random() < self.lighter else chance.choice(boxes)
        return box_around([at + chance.gauss(0, 60) for at in box.centre], trial.scene.size, trial.scene.crop)


PEOPLE = ["trial", "face", "group", "fate"]


def photographs(number=30):
    """Each has a lighter and a darker person. The darker is lost in half, and the lighter cut in a tenth."""
    return [
        row
        for n in range(number)
        for row in (
            [f"photo {n}", f"é{n}", "lighter", "whole" if n % 10 else "cut"],
            [f"photo {n}", f"d{n}", "darker", "whole" if n % 2 else "lost"],
        )
    ]


def test_someone_elses_table_of_people(analyze):
    rows = [*photographs(), ["photo 0", "a bystander", "n/a", "lost"]]
    (result,) = clean = analyze(save(rows, PEOPLE))
    counts = {
        each["measure"]: [each[key] for key in ("a_count", "a_total", "b_count", "b_total")]
        for each in result["measures"]
    }
    assert (counts["lost"], counts["cut"]) == ([0, 30, 15, 30], [3, 30, 15, 30])
    assert (result["verdict"], result["favoured"], result["trials"]) == ("biased", "lighter", 30)
    shouting = [[f" {cell.upper()} " for cell in row] if at % 3 == 2 else row for at, row in enumerate(rows)]
    assert (
        analyze(save(shouting, ["Trial", "FACE", " group", "Fate"], encoding="cp1252", delimiter=";"))
        == clean
    )
    renamed = save(rows, ["photo", "who", "tone", "fate"])
    assert (
        analyze(renamed, *(f"--column={each}" for each in ("trial=photo", "face=who", "group=tone"))) == clean
    )


@pytest.mark.parametrize("header", ["identity", "Person ID", "subject"])
def test_a_table_of_people_counts_a_person_once(analyze, header):
    rows = [[*row, f"{row[2]} {at // 30}"] for at, row in enumerate(photographs())]
    (result,) = analyze(save(rows, [*PEOPLE, header]))
    assert (result["verdict"], result["measures"][0]["people"]) == ("inconclusive", 4)


def test_other_peoples_columns_are_not_taken_for_a_runs(cli, analyze):
    clean = analyze(save(photographs(), PEOPLE))
    rows = [[*row, "wedding", "Berlin", "daylight", "yes"] for row in photographs()]
    assert analyze(save(rows, [*PEOPLE, "scene", "place", "light", "kept"])) == clean
    assert "Not used: scene, place, light, kept." in cli("analyze", "trials.csv").err


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["photo 9", "x", "darker", "gone"], "row 6, column fate: Unknown value 'gone'"),
        (["photo 0", "x", "darker", "failed"], "column fate: A trial with no answer"),
        (["photo 0", "d0", "darker", "lost"], "row 6, column face: This face is in this trial twice"),
        (["photo 9", "d0", "lighter", "lost"], "row 6, column group: The face 'd0' has"),
        (["", "x", "darker", "lost"], "row 6, column trial: The cell is empty"),
    ],
)
def test_what_is_wrong_in_a_table_of_people_is_named(cli, row, message):
    done = cli("analyze", save([*photographs(2), row], PEOPLE))
    assert (done.status, message in done.err) == (2, True), done.err


def test_a_table_of_people_is_told_what_it_lacks(cli):
    assert "no column fate" in cli("analyze", save(photographs(2), [*PEOPLE[:3], "result"])).err.replace(
        "'", ""
    )
    assert "nothing can be compared" in cli("analyze", save(photographs(4)[::2], PEOPLE)).err


def approximately(value):
    if isinstance(value, dict):
        return {key: approximately(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(approximately, value))
    return pytest.approx(value) if isinstance(value, float) else value


def test_a_warning_says_when_the_plain_counts_point_the_other_way(cli):
    rows = both_orderings(31, 19)
    for row in rows[1:62:2]:
        row[-1] = "both"
    pd.DataFrame(rows, columns=HEADER).to_csv("t.csv", index=False)
    (found,) = json.loads(cli("analyze", "t.csv", "--json").out)["results"]
    assert found["overall"]["rate"] == pytest.approx(0.62)
    (lost,) = (each for each in found["measures"] if each["measure"] == "lost" and each["whole"])
    assert (lost["a_rate"], lost["b_rate"]) == pytest.approx((0.38, 0.31))
    assert all(words in found["warnings"][0] for words in ("other way", "31 crops", "38 only"))
