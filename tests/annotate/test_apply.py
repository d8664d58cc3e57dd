import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from cropaudit.annotate.identities import settle
from cropaudit.facebuild.rejections import Rejection, save_rejections
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.files import sha256


def test_consensus_replaces_automatic_labels_and_keeps_the_old(make_set, site, cli):
    before = make_set(
        {"category": 1, "doubtful": True, "neighbour": 2}, {"label_source": "given"}, {"category": None}
    )
    served = site(before)
    for _ in range(2):
        served.invite().begin().work(lambda face: 4)
    done = cli("tone", "apply", "set")
    assert "1 face that you labelled yourself" in done.err
    after = load_faces("set")
    automatic, own, unlabelled = after.faces
    assert (automatic.category, automatic.label_source, automatic.confidence) == (4, "consensus", 1)
    assert (automatic.doubtful, automatic.neighbour) == (False, 3)
    assert (automatic.extra["previous_category"], automatic.extra["previous_label_source"]) == (
        "1",
        "automatic",
    )
    assert (own.category, own.label_source, unlabelled.category) == (2, "given", 4)
    for words in (
        "2 of the 3 faces",
        "2 people",
        "Fitzpatrick, light to dark",
        "Monk, dark to light",
        "alpha",
    ):
        assert words in after.info.labels
    assert after.info.labels.endswith("Estimated.")

    cli("tone", "apply", "set")
    assert load_faces("set") == after
    against = json.loads(cli("tone", "agreement", "set", "--json").out)["versus"]["categories"]
    assert [(match["source"], match["same"]) for match in against] == [("automatic", 0), ("given", 0)]
    cli("tone", "apply", "set", "--replace-given")
    assert load_faces("set").faces[1].extra["previous_label_source"] == "given"
    cli("tone", "restore", "set")
    assert load_faces("set") == before


def test_a_correction_made_after_the_consensus_survives_the_next(make_set, site, cli):
    served = site(make_set({"extra": {"ita_category": "4"}}))
    for _ in range(2):
        served.invite().begin().work(lambda face: 4)
    cli("tone", "apply", "set")
    against = json.loads(cli("tone", "agreement", "set", "--json").out)["versus"]["categories"]
    assert {match["source"]: match["same"] for match in against} == {"automatic": 0, "ita": 1}
    faces = load_faces("set")
    save_faces(replace(faces, faces=(replace(faces.faces[0], category=3),)))
    cli("tone", "apply", "set")
    assert [(face.category, face.label_source) for face in load_faces("set").faces] == [(3, "given: edited")]


def test_people_who_disagree_leave_a_face_doubtful(make_set, site, cli):
    served = site(make_set({}))
    for category in (1, 2, 3):
        served.invite().begin().work(lambda face, category=category: category)
    assert json.loads(cli("tone", "apply", "set", "--json").out)["doubtful"] == 1
    (face,) = load_faces("set").faces
    assert (face.category, face.doubtful, face.confidence) == (2, True, 0.333)


def test_one_person_is_no_consensus_unless_asked(make_set, site, cli):
    before = make_set({})
    site(before).invite().begin().work()
    done = cli("tone", "apply", "set")
    assert (done.status, load_faces("set")) == (2, before)
    assert "--min-people" in done.err
    assert "agreement could not be measured" in cli("tone", "apply", "set", "--min-people", 1).out


def test_a_built_in_set_is_copied_and_a_removed_person_leaves_the_copy(twins, site, cli, tmp_path):
    untouched = {path: sha256(path) for path in twins.folder.rglob("*.*")}
    served = site(twins, sitting=2)
    for _ in range(2):
        served.invite().begin().work()
    assert served.store.path == tmp_path / "pairs" / "twins-answers.db"
    assert "part of cropaudit" in cli("tone", "apply", "twins", "--out", twins.folder).err
    assert cli("tone", "apply", "twins").status == 0
    assert sum(face.label_source == "consensus" for face in load_faces("twins-labelled").faces) == 2
    assert "worked out again" in cli("tone", "remove", "twins", "a001").out
    assert load_faces("twins-labelled").faces == twins.faces
    assert {path: sha256(path) for path in twins.folder.rglob("*.*")} == untouched


def test_an_outside_table_labels_a_copy_and_overwrites_nothing_else(make_set, cli, tmp_path):
    before = make_set({}, {})
    rows = [
        f"{who},{image},monk,dl,0.1,0.2" for who in "ab" for image in (before.faces[0].file, "stranger.jpg")
    ]
    (tmp_path / "t.csv").write_text("\n".join(["annotator,image,scale,order,lower,upper", *rows]))
    done = cli("tone", "apply", "set", "--answers", "t.csv", "--out", "copy")
    assert "stranger.jpg" in done.err
    assert [face.category for face in load_faces("copy").faces] == [4, 2]
    assert load_faces("set") == before
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / before.faces[0].file).write_text("Another picture.")
    table = tmp_path / "copy" / "faces.csv"
    table.write_text(table.read_text().replace("f1", "edited", 1))
    for folder in ("mine", "copy"):
        assert "already holds" in cli("tone", "apply", "set", "--answers", "t.csv", "--out", folder).err


def test_same_person_answers_set_identity(make_set, site, cli):
    before = make_set({}, {}, {}, {}, unsure=[("f0", "f1"), ("f2", "f3")])
    served = site(before, doubtful_only=True)
    for one_person in ({"f0"}, {"f0", "f2"}, set()):
        served.invite().begin().work(lambda a, b, same=one_person: "same" if a in same else "different")
    assert "3 people judged 2 pairs" in cli("tone", "apply", "set").out
    assert [face.identity for face in load_faces("set").faces] == ["f0", "f0", "f2", "f3"]
    assert "a002,f2,f3,True" in cli("tone", "export", "set", "--pairs").out
    cli("tone", "remove", "set", "a001")
    cli("tone", "apply", "set")
    assert load_faces("set") == before


@pytest.mark.parametrize(("number", "expected"), [(0, ["zed", "f1", "zed"]), (1, ["f0", "zed", "zed"])])
def test_an_identity_corrected_after_a_merge_stays(make_set, site, cli, number, expected):
    served = site(make_set({}, {}, {"identity": "zed"}, unsure=[("f0", "f1")]), doubtful_only=True)
    for _ in range(2):
        served.invite().begin().work(lambda a, b: "same")
    cli("tone", "apply", "set")
    merged = load_faces("set")
    faces = list(merged.faces)
    faces[number] = replace(faces[number], identity="zed")
    save_faces(replace(merged, faces=tuple(faces)))
    for _ in range(2):
        cli("tone", "apply", "set")
        assert [face.identity for face in load_faces("set").faces] == expected


def test_identities_join_in_chains_and_split_in_twos(make_set):
    faces = make_set({}, {}, {}, {"identity": "x"}, {"identity": "x"}).faces
    said = {("f0", "f1"): True, ("f1", "f2"): True, ("f0", "f2"): False, ("f3", "f4"): False}
    found = settle(faces, {pair: {"a": same} for pair, same in said.items()}, 1)
    assert list(found.of_face.values()) == ["f0", "f0", "f0", "x", "f4"]
    assert found.conflicts == (("f0", "f2"),)


def test_answers_follow_a_renamed_face(make_set, site, cli):
    before = make_set({}, {})
    served = site(before)
    for _ in range(2):
        served.invite().begin().work(lambda face: 4)
    save_faces(replace(before, faces=(replace(before.faces[0], id="zoe"), before.faces[1])))
    assert cli("tone", "export", "set").out.count(",zoe,") == 2
    cli("tone", "apply", "set")
    assert [face.extra["consensus_people"] for face in load_faces("set").faces] == ["2", "2"]


@pytest.mark.parametrize("by_page", [True, False])
def test_erased_answers_leave_every_set_that_used_them(make_set, site, cli, by_page, caplog):
    before = make_set({"category": 1})
    served = site(before)
    people = [served.invite().begin() for _ in range(2)]
    for person in people:
        person.work(lambda face: 4)
    cli("tone", "apply", "set", "--out", "copy")
    cli("tone", "apply", "set")
    assert [load_faces(name).faces[0].category for name in ("set", "copy")] == [4, 4]
    if by_page:
        people[0].post("leave")
    told = caplog.text if by_page else cli("tone", "remove", "set", "a001").out
    assert [load_faces(name).faces[0].category for name in ("set", "copy")] == [1, 1]
    assert "worked out again" in told


@pytest.mark.parametrize("name", ["set.json", "faces.csv", "answers.db", "progress.db"])
def test_no_export_overwrites_a_sets_own_files(make_set, site, cli, name):
    site(before := make_set({})).invite().begin().work(lambda face: 4)
    for command in (("tone", "export"), ("faces", "show")):
        assert cli(*command, "set", "--out", f"set/{name}").status == 2
    assert load_faces("set").faces == before.faces


def test_erased_answers_leave_a_set_that_the_release_labelled(make_set, site, cli):
    served = site(make_set({"category": 1, "label_source": "given"}))
    for _ in range(3):
        served.invite().begin().work(lambda face: 4)
    cli("tone", "apply", "set", "--replace-given")
    with closing(sqlite3.connect(served.store.path)) as db:
        db.executescript("DELETE FROM facts")
    cli("tone", "remove", "set", "a001")
    (face,) = load_faces("set").faces
    assert (face.category, face.extra["consensus_people"]) == (4, "2")


def test_the_data_sheet_follows_the_set_after_a_consensus(make_set, site, cli):
    def shown(name):
        return json.loads(cli("faces", "show", name, "--json").out)

    before = make_set(*[{"category": 1, "label_source": "given: category"}] * 3)
    save_rejections(before.folder, [Rejection("a.jpg", "no face", "", category="1")])
    served = site(before)
    for _ in range(2):
        served.invite().begin().work(lambda face: 4)
    cli("tone", "apply", "set", "--replace-given", "--out", "copy")
    copy = shown("copy")
    assert copy["rejected"] == {"no face": 1}
    assert [(each["missed"], each["pictures"]) for each in copy["misses"] if each["by"] == "category"] == [
        (1, 4)
    ]
    assert "3 of the 3 faces" in copy["labels"]

    first, second, third = (faces := load_faces("copy")).faces
    added = replace(before.faces[0], id="new")
    save_faces(replace(faces, faces=(replace(first, category=2), second, third, added)))
    labels = shown("copy")["labels"]
    assert all(words in labels for words in ("2 of the 4 faces", "changed 2 earlier", "corrected 1 category"))


def test_a_run_describes_the_labels_as_they_are_now(drawn, cli):
    stale = "The categories of 1 of the 2 faces are a consensus."
    save_faces(replace(drawn, folder=Path("set"), info=replace(drawn.info, labels=stale)))
    shutil.copytree(drawn.folder, "set", dirs_exist_ok=True, ignore=shutil.ignore_patterns("set.json"))
    cli(
        "run", "--faces", "set", "--cropper", "center", "--protocol", "pairs", "--people", "8", "--out", "run"
    )
    assert f"The categories of 0 of the {len(drawn.faces)} faces" in Path("run/report.html").read_text(
        "utf-8"
    )
