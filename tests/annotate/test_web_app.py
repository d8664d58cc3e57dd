import dataclasses
import io
import json
import re
import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cropaudit.annotate.collected import collect
from cropaudit.annotate.views import GREY, anchors
from cropaudit.faces.set_files import load_faces, save_faces


def test_nothing_is_served_or_accepted_without_a_link(make_set, site):
    served = site(make_set({}, {}))
    token = served.invite().begin().token
    assert len(bytes.fromhex(token)) == 16
    client = served.app.test_client()
    paths = ["", "page.css", "page.js", "picture/1/0", "example/1/0"]
    replies = [
        client.open(f"/{start}{path}", method=method, data={"action": "skip", "task": 1})
        for start in ("", f"{token[:-1]}/", f"{'0' * 32}/", "static/")
        for path in paths
        for method in ("GET", "POST", "OPTIONS")
    ]
    assert {(reply.status_code, reply.text) for reply in replies} == {(404, replies[0].text)}
    assert [client.get(f"/{token}/{path}", buffered=True).status_code for path in paths] == [200] * 5


def test_a_link_reaches_only_that_person_s_pictures_and_tasks(make_set, site):
    served = site(make_set({}, {}))
    first, second = served.invite().begin(), served.invite().begin()
    for path in ("picture/1/0", "picture/2/1", "example/9/0", "faces.csv", "answers.db", "../set.json"):
        assert second.get(path).status_code == 404
    assert second.post("skip", task=1).status_code == 422
    assert first.asked == ("f0",)
    assert first.get().headers["Referrer-Policy"] == "no-referrer"


def test_the_page_is_the_same_whatever_the_estimate(make_set, site):
    faces = make_set({"category": 1, "ita": 50.0}, {})
    visitor = site(faces).invite().begin()
    before = visitor.page
    changed = dataclasses.replace(faces.faces[0], category=4, ita=-30.0, lightness=20.0, confidence=0.01)
    visitor.site = site(dataclasses.replace(faces, faces=(changed, faces.faces[1])))
    assert visitor.get().text == before
    assert "f0" not in re.findall(r"\w+", before)


def test_no_face_before_consent_and_a_passed_tutorial(make_set, site):
    served = site(make_set({}))
    for visitor in (served.invite(), served.invite()):
        visitor.post("withhold")
        assert "I agree" in visitor.page
        visitor.post("consent")
        lower, upper = visitor.solution()
        assert "Not quite" in visitor.post("practise", (1 - upper, 1 - lower)).text
        assert "wider" in visitor.post("practise", (0, 1)).text
        visitor.post("withhold")
        assert (visitor.person.stage, visitor.asked) == ("practice-1", None)
        visitor.post("practise", (lower, upper))
        assert "Practice 2" in visitor.page


def test_dark_to_light_mirrors_swatches_and_anchors(make_set, site):
    served = site(make_set({}), scales=("monk",))
    forwards, backwards = (served.invite().begin().page for _ in range(2))
    for pattern in (r"background: (#\w+)", r"example/(\d)/0"):
        assert re.findall(pattern, forwards) == re.findall(pattern, backwards)[::-1] != []


@pytest.mark.parametrize(
    "marked",
    [(0.6, 0.4), (-0.1, 0.4), (0.2, 1.1), ("nan", "nan"), ("", ""), ("a", "b"), (0.4, 0.4), (0.4, 0.401)],
)
def test_a_bad_range_is_refused(make_set, site, marked):
    visitor = site(make_set({})).invite().begin()
    assert visitor.post("mark", marked).status_code == 422
    assert visitor.asked == ("f0",)


def test_answers_that_do_not_fit_are_refused(make_set, site):
    visitor = site(make_set({})).invite().practise()
    assert visitor.post("describe", group="x" * 61).status_code == 422
    assert visitor.post("describe", group="x" * 5000).status_code == 413
    visitor.post("withhold")
    assert visitor.post("same").status_code == 422
    assert visitor.post("dance").status_code == 422
    assert visitor.post("survey", comfort=6).status_code == 422


def test_undo_skip_and_progress(make_set, site, cli):
    visitor = site(make_set({}, {}, {})).invite().begin()
    visitor.post("mark", (0.1, 0.2))
    visitor.post("skip")
    assert "3 of 3" in visitor.page
    stale = visitor.page
    visitor.post("undo")
    visitor.page = stale
    visitor.post("undo")
    assert visitor.asked == ("f1",), "A second click on the same Undo must do nothing."
    visitor.post("undo")
    assert 'name="lower" value="0.1"' in visitor.page
    visitor.post("mark", (0.3, 0.4))
    assert visitor.work(lambda face: "skip") == ["f1", "f2"]
    visitor.post("undo")
    assert visitor.asked == ("f2",)
    assert cli("tone", "export", "set").out.splitlines()[1:] == ["a001,f0,face,fitzpatrick,ld,0.3,0.4"]


@given(
    st.lists(st.sampled_from(["mark", "skip", "undo", "undo", "finish", "no-survey", "resume"]), max_size=14)
)
@settings(max_examples=15)
def test_no_order_of_actions_loses_an_answer(make_set, site, actions):
    visitor = site(make_set({}, {}, {}), per_face=99).invite().begin()
    given = {}
    for step, action in enumerate(["mark", "mark", *actions], 1):
        if action in ("mark", "undo", "finish") and visitor.asked:  # Only Skip drops a range on screen.
            given[visitor.asked[0]] = step / 100
        visitor.post(action, (step / 100, 0.9))
    saved = collect(visitor.store.path, None).entered.query("annotator == @visitor.person.name")
    assert dict(zip(saved["image"], saved["lower"], strict=True)) == given


def test_an_answer_that_the_release_had_undone_is_back_and_reading_changes_nothing(cli):
    shutil.copytree(Path(__file__).parents[1] / "stored/faces-1/set", "set")
    whole = cli("tone", "export", "set").out
    with closing(sqlite3.connect("set/answers.db")) as db:
        db.executescript("UPDATE tasks SET state = 'open' WHERE id = 4")
    before = Path("set/answers.db").read_bytes()
    assert cli("tone", "export", "set").out == whole
    assert Path("set/answers.db").read_bytes() == before
    assert cli("tone", "invite", "set").status == 0
    assert cli("tone", "export", "set").out == whole


def test_an_answer_sent_twice_counts_once(make_set, site, cli):
    visitor = site(make_set({}, {})).invite().begin()
    page = visitor.page
    for action in ("mark", "mark", "skip"):
        visitor.page = page
        visitor.post(action, (0.1, 0.2))
    assert visitor.asked == ("f1",)
    assert len(cli("tone", "export", "set").out.splitlines()) == 2


def test_a_face_is_on_grey_and_a_patch_is_only_skin(make_set, site):
    served = site(make_set({}), image_types=("face", "skin"))
    visitors = [served.invite().begin() for _ in range(2)]
    assert [visitor.person.image_type for visitor in visitors] == ["face", "skin"]
    face, patch = (
        np.asarray(Image.open(io.BytesIO(visitor.get(f"picture/{n}/0").data)), float)
        for n, visitor in enumerate(visitors, 1)
    )
    assert np.abs(face[:8, :8] - GREY).max() <= 1
    assert patch.std(axis=(0, 1)).max() < face.std(axis=(0, 1)).max() / 1.5
    assert (patch[..., 0] > patch[..., 2]).all()


def test_anchors_get_darker_with_their_category(twins):
    for column in zip(*anchors(twins).values(), strict=True):
        assert [face.lightness for face in column] == sorted(
            (face.lightness for face in column), reverse=True
        )
        assert len({face.gender for face in column}) == 1


def test_self_descriptions_appear_only_as_totals(make_set, site, cli):
    served = site(make_set({}, {}), per_face=4)
    for group in ("Islander", "islander ", "ISLANDER", "Only me"):
        visitor = served.invite().begin((0.1234, 0.4321), group)
        visitor.work()
        visitor.post("survey", confidence=4, comfort=5)
    commands = [
        ["export"],
        ["people"],
        ["people", "--json"],
        ["agreement"],
        ["agreement", "--json"],
        ["apply"],
    ]
    printed = "".join(cli("tone", name, "set", *rest).out for name, *rest in commands)
    printed += "".join((served.store.path.parent / name).read_text() for name in ("set.json", "faces.csv"))
    assert "4 people (Islander: 3; others: 1)" in printed
    assert "rated their comfort at 5.0" in printed
    assert not re.search(r"only me|0\.1234|0\.4321|0\.5679|self_lower", printed, re.IGNORECASE)
    assert "islander" not in cli("tone", "export", "set").out.lower()
    assert served.store.path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("by", ["the organiser", "the person"])
def test_removal_leaves_nothing_in_the_file(make_set, site, cli, by):
    served = site(make_set({}, {}))
    staying, leaving = served.invite().begin(), served.invite().begin((0.2, 0.3), "unmistakable")
    staying.work()
    leaving.work()
    assert b"unmistakable" in served.store.path.read_bytes()
    if by == "the person":
        assert "erased" in leaving.post("leave").text
    else:
        assert "2 answers" in cli("tone", "remove", "set", "a002").out
    left = b"".join(path.read_bytes() for path in served.store.path.parent.glob("answers.db*"))
    assert b"unmistakable" not in left
    assert leaving.token.encode() not in left
    assert leaving.get().status_code == 404
    assert {line[:4] for line in cli("tone", "export", "set").out.splitlines()[1:]} == {"a001"}
    assert list(json.loads(cli("tone", "invite", "set", "--json").out)["links"]) == ["a003"]


def test_an_answer_does_not_pass_to_a_new_picture_of_the_same_name(make_set, site, cli):
    faces = make_set({}, {}, {}, {})
    site(dataclasses.replace(faces, faces=faces.faces[:3])).invite().begin().work()
    swapped = dataclasses.replace(faces.faces[3], id="f0")
    save_faces(dataclasses.replace(faces, faces=(swapped, faces.faces[1])))
    done = cli("tone", "export", "set")
    assert [line.split(",")[1] for line in done.out.splitlines()[1:]] == ["f1"]
    assert "2 answers about pictures that are no longer" in done.err
    assert site(load_faces("set"), per_face=1).invite().begin().work() == ["f0"]


def test_files_that_cannot_be_used_are_refused(make_set, site, cli, tmp_path):
    faces = make_set({})
    assert "no answers at" in cli("tone", "agreement", "set").err
    path = site(faces).store.path
    assert "Nobody has marked" in cli("tone", "agreement", "set").err
    assert "Unknown person" in cli("tone", "remove", "set", "a009").err
    assert "would destroy" in cli("tone", "export", "set", "--out", path).err
    assert "not a database" in cli("tone", "invite", "set", "--answers", "set/faces.csv").err
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.executescript("CREATE TABLE trials (x); PRAGMA user_version = 1")
    assert "does not hold answers" in cli("tone", "invite", "set", "--answers", "other.db").err
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert "newer than this cropaudit" in cli("tone", "people", "set").err


def test_a_port_in_use_is_explained(make_set, cli):
    make_set({})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("tone", "annotate", "set", "--port", taken.getsockname()[1])
    assert done.status == 2
    assert "--port" in done.err
