import dataclasses
import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import filelock
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from cropaudit.annotate.relabelling import with_identity
from cropaudit.facebuild import importing
from cropaudit.facebuild.importing import import_faces
from cropaudit.faces.detection import Detector
from cropaudit.faces.framing import frame, framed_box
from cropaudit.faces.label_sources import EARLIER
from cropaudit.faces.measures import measured
from cropaudit.faces.pictures import picture_paths, whole_pictures
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.images.reading import load_image
from tests.images.saved_forms import FORMS, PRESS_WAYS, for_press, saved

SET = Path("set")
LIGHT, DARK = "female-1", "female-0"


def by_source(name=SET):
    return {face.source: face for face in load_faces(name).faces}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", [LIGHT, DARK])
def test_one_photo_gives_one_box_and_tone_however_it_was_saved(photos, portrait, name):
    folder = photos({"original.png": name} | {file: save(portrait(name)) for file, save in FORMS.items()})
    before = contents(folder)
    assert import_faces(folder, SET).rejections == []
    faces = by_source()
    original = faces["original.png"]
    for face in faces.values():
        boxes = [np.array(one.extra["source_box"].split(), int) for one in (face, original)]
        assert np.abs(boxes[0] - boxes[1]).max() <= 0.02 * original.size, face.source
        assert face.ita == pytest.approx(original.ita, abs=4), face.source
        assert "turned" not in face.extra["notes"], face.source
    assert len(faces) == len(FORMS) + 1
    assert len({face.identity for face in faces.values()}) == 1
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["male-31", "male-81", "male-84", "male-91", "female-35"])
def test_glossy_and_side_lit_faces_keep_their_tone_through_lossy_saving(photos, portrait, name):
    image = portrait(name)
    files = {"original.png": image, "a.webp": saved(image, "WEBP"), "a.jpg": saved(image, "JPEG")}
    import_faces(photos(files), SET)
    angles = {source: face.ita for source, face in by_source().items()}
    assert angles == pytest.approx(dict.fromkeys(files, angles["original.png"]), abs=4)


def test_a_tone_from_cmyk_is_doubtful_whichever_way_it_was_converted(photos, portrait):
    files = {f"{way}.jpg": for_press(portrait("female-30"), way) for way in PRESS_WAYS}
    import_faces(photos(files | {"original.png": "female-30"}), SET)
    faces = by_source()
    assert "CMYK" not in faces["original.png"].extra["doubts"]
    for name in files:
        assert faces[name].ita is not None
        assert faces[name].doubtful
        assert "CMYK" in faces[name].extra["doubts"]


def test_each_bad_picture_is_listed_and_the_rest_go_on(photos, portrait, cli):
    two = Image.new("RGB", (1024, 512))
    two.paste(portrait(LIGHT))
    two.paste(portrait(DARK), (512, 0))
    far = Image.new("RGB", (2400, 1600), "grey")
    far.paste(portrait("male-3").resize((110, 110)), (900, 500))
    good = saved(portrait(LIGHT), "JPEG")
    files = {"a copy.jpg": good, "good.jpg": good, "two.jpg": two, "far.jpg": far, "cut.jpg": good[:9000]}
    files |= {"wall.png": Image.new("RGB", (300, 200), "tan"), "dot.png": Image.new("RGB", (1, 1))}
    files |= {"text.jpg": b"hello", "tiny.jpg": portrait(DARK).resize((64, 64))}
    photos(files | {"notes.txt": b"BM", ".DS_Store": good, "__MACOSX/good.jpg": good})
    Path("photos/link.jpg").symlink_to("nowhere")
    Path("photos/labels.csv").write_text("file,category\ngood.jpg,1\ngone.jpg,2\n")
    done = cli("faces", "import", "photos", "--labels", "photos/labels.csv", "--out", SET)
    assert done.status == 0
    assert "Another version" not in done.err
    assert list(by_source()) == ["good.jpg"]
    reasons = pd.read_csv("set/rejected.csv").set_index("source").reason.to_dict()
    assert reasons == {
        "a copy.jpg": "duplicate",
        "two.jpg": "several faces",
        "gone.jpg": "missing",
        **dict.fromkeys(("far.jpg", "tiny.jpg"), "too small"),
        **dict.fromkeys(("wall.png", "dot.png"), "no face"),
        **dict.fromkeys(("cut.jpg", "text.jpg", "link.jpg"), "unreadable"),
    }
    assert all(f"{source}: {reason}" in done.out for source, reason in reasons.items())


def test_hard_pictures_are_found(photos, portrait):
    image = portrait(DARK)
    files = {
        "plain.jpg": image,
        "tight.jpg": image.crop((168, 106, 314, 302)),
        "sideways.jpg": image.rotate(90),
    }
    files |= {"dim.jpg": image.point(lambda value: value * 0.2), "upside down.jpg": image.rotate(180)}
    files |= {"grey.jpg": image.convert("L"), "grey as colour.jpg": image.convert("L").convert("RGB")}
    files |= {"sepia.jpg": ImageOps.colorize(image.convert("L"), "#1e1005", "#fff0d8")}
    assert import_faces(photos(files), SET).rejections == []
    faces = by_source()
    for name in ("tight.jpg", "sideways.jpg", "upside down.jpg"):
        assert faces[name].ita == pytest.approx(faces["plain.jpg"].ita, abs=6 if name == "tight.jpg" else 4)
    assert "padding" in faces["tight.jpg"].extra["notes"]
    assert "turned 90°" in faces["sideways.jpg"].extra["notes"]
    assert faces["dim.jpg"].doubtful
    assert "dim" in faces["dim.jpg"].extra["doubts"]
    for name in ("grey.jpg", "grey as colour.jpg", "sepia.jpg"):
        assert (faces[name].ita, faces[name].category, faces[name].label_source) == (None, None, "")
        assert "no tone: the picture is greyscale" in faces[name].extra["notes"]


def test_labels_win_and_nothing_else_is_inferred(photos, portrait):
    folder = photos({"a.jpg": LIGHT, "woman/b.jpg": DARK, "c.jpg": portrait("male-3").convert("L")})
    Path("labels.csv").write_text(
        "file;gender;fitzpatrick;identity;group\na.jpg;M;VI;b;x\nc.jpg;non-binary;3;;\n"
    )
    import_faces(folder, SET, Path("labels.csv"))
    a, c, b = by_source().values()
    assert (a.category, a.label_source, a.gender, a.identity, a.group) == (
        4,
        "given: fitzpatrick",
        "male",
        "b",
        "x",
    )
    assert (a.extra["measured_category"], a.confidence, a.doubtful) == ("1", None, False)
    assert (b.category, b.label_source, b.gender, b.group, b.neighbour) == (4, "measured", "", "", 3)
    assert 0 < b.confidence < 1
    assert (c.category, c.gender, c.ita) == (2, "non-binary", None)


def test_one_persons_pictures_share_one_category(photos, portrait):
    dim = portrait("female-2").point(lambda level: level * 0.5)
    folder = photos({"a1.jpg": LIGHT, "a2.jpg": dim, "b1.jpg": DARK, "b2.jpg": "male-2", "c.jpg": "male-14"})
    labels = Path("labels.csv")
    labels.write_text("file,identity,category\na1,A,\na2,A,\nb1,B,3\nb2,B,\nc,C,\n")
    import_faces(folder, SET, labels)
    a1, a2, _, b2, c = load_faces(SET).faces
    assert [(face.category, face.label_source, face.doubtful) for face in (a1, a2, b2)] == [
        (1, "measured", False),
        (1, "measured", True),
        (3, "given: same person", False),
    ]
    assert a2.extra["ita_category"] == c.extra["ita_category"] == "4"
    correct("c", identity="A")
    joined = import_faces(folder, SET, labels).faces.faces
    assert joined[0].category == joined[-1].category
    assert "pictures disagree" in joined[0].extra["doubts"]
    assert import_faces(folder, SET, labels, kind="rendered").faces.faces[1].category == 4


def test_the_kept_picture_frames_the_face_and_carries_no_metadata(photos, portrait):
    exif = Image.Exif()
    exif[315], exif[0x8825] = "Secret Name", {2: (51.0, 30.0, 0.0)}
    large = portrait(DARK).resize((2400, 2400))
    data = saved(large, "JPEG", exif=exif, comment="Secret Name", xmp=b"<x>Secret Name</x>")
    faces = import_faces(photos({"a.jpg": data}), SET).faces
    (face,), (path,) = faces.faces, picture_paths(faces)
    assert not any(b"Secret" in content or b"Exif" in content for content in contents(SET).values())
    assert face.size > face.box.height == 600
    framed = frame(load_image(path), face.box)
    assert np.abs(np.subtract(Detector().find(framed)[0].box, framed_box(face.box))).max() < 0.04 * 444
    exact = measured(face, framed)
    assert (face.background, face.contrast) == pytest.approx((exact.background, exact.contrast), abs=1)


def test_the_whole_picture_is_kept_upright_and_bounded(photos, portrait):
    wide = Image.new("RGB", (3000, 1500), "grey")
    wide.paste(portrait(LIGHT).resize((1024, 1024)), (1900, 400))
    close = portrait(DARK).crop((130, 60, 360, 350))
    files = {"close.jpg": close, "sideways.jpg": portrait("male-3").rotate(90), "wide.jpg": wide}
    faces = import_faces(photos(files), SET).faces
    wholes = whole_pictures(faces, faces.faces)
    assert [load_image(path).size for path, _ in wholes] == [close.size, (512, 512), (2048, 1024)]
    for path, box in wholes:
        assert np.abs(np.subtract(Detector().find(load_image(path))[0].box, box)).max() < 0.05 * box.height
    assert wholes[0][0] == picture_paths(faces)[0]
    assert len(contents("set/whole")) == 2

    Path("photos/wide.jpg").unlink()
    save_faces(dataclasses.replace(faces, faces=faces.faces[::2]))
    import_faces(Path("photos"), SET)
    assert (len(contents("set/whole")), len(contents("set/pictures"))) == (0, 1)


def test_copies_share_an_identity_and_other_people_do_not(photos, portrait):
    image = portrait(LIGHT)
    copies = [
        ImageOps.mirror(image),
        image.resize((300, 300)),
        image.crop((60, 20, 480, 450)),
        image.rotate(5),
    ]
    others = {f"other {number}.jpg": f"female-{number}" for number in range(2, 12)}
    folder = photos({"a.jpg": image} | {f"copy {n}.jpg": copy for n, copy in enumerate(copies)} | others)
    Path("labels.csv").write_text("file,identity\ncopy 2.jpg,Ann\ncopy 3.jpg,Bea\n")
    import_faces(folder, SET, Path("labels.csv"))
    identities = {source: face.identity for source, face in by_source().items()}
    assert [identities[name] for name in ("a.jpg", *(f"copy {n}.jpg" for n in range(4)))] == [
        *["Ann"] * 4,
        "Bea",
    ]
    assert len(set(identities.values())) == 2 + len(others)
    unsure = pd.read_csv("set/unsure.csv")
    assert len(unsure)
    assert ((unsure.face_a == "copy-3") | (unsure.face_b == "copy-3")).all()


def test_a_retouched_copy_is_left_for_people_to_judge(photos, portrait):
    retouched = portrait(LIGHT).copy()
    retouched.paste("white", (240, 225, 271, 241))
    built = import_faces(photos({"a.jpg": LIGHT, "b.jpg": retouched}), SET)
    assert [face.identity for face in built.faces.faces] == ["a", "b"]
    assert pd.read_csv("set/unsure.csv")[["face_a", "face_b"]].to_numpy().tolist() == [["a", "b"]]


@pytest.fixture
def examined(monkeypatch):
    """The pictures examined so far. `stop_at` interrupts as Ctrl-C does."""

    class Examined(list):
        stop_at = None

    seen, examine = Examined(), importing.examine

    def counting(image, *rest):
        if len(seen) == seen.stop_at:
            raise KeyboardInterrupt
        seen.append(image.size)
        return examine(image, *rest)

    monkeypatch.setattr(importing, "examine", counting)
    return seen


def test_an_interrupted_import_resumes_and_ends_as_an_unbroken_one(photos, cli, examined):
    photos({f"{number}.jpg": f"male-{number}" for number in range(5)})
    command = ("faces", "import", "photos", "--workers", 1, "--out")
    examined.stop_at = 3
    stopped = cli(*command, SET)
    assert (stopped.status, "Run the same command" in stopped.err) == (3, True)
    examined.stop_at = None
    assert cli(*command, SET).status == 0
    assert len(examined) == 5
    next(Path("set/pictures").iterdir()).write_bytes(b"damaged")
    assert cli(*command, SET).status == 0
    assert len(examined) == 6
    cli("faces", "import", "photos", "--out", "whole")
    assert Path("set/faces.csv").read_bytes() == Path("whole/faces.csv").read_bytes()
    assert contents("set/pictures") == contents("whole/pictures")


def test_importing_again_keeps_what_people_decided(photos, portrait):
    folder = photos({f"{name}.jpg": f"male-{number}" for number, name in enumerate("abcde")})
    first = import_faces(folder, SET, licence="CC0").faces
    a, b, c, d, _ = first.faces
    agreed = {
        "label_source": "consensus",
        "confidence": 0.9,
        "doubtful": False,
        "extra": {**a.extra, "votes": "3"},
    }
    a, d = (dataclasses.replace(face, category=face.category % 4 + 1, **agreed) for face in (a, d))
    c = dataclasses.replace(c, category=c.category % 4 + 1, gender="male")
    info = dataclasses.replace(first.info, description="Staff photos.")
    save_faces(dataclasses.replace(first, info=info, faces=(a, with_identity(b, "a"), c, d)))
    Path("set/answers.db").write_text("theirs")

    Path("photos/a.jpg").rename("photos/renamed.jpg")
    photos({"a.jpg": "male-9", "b again.jpg": ImageOps.mirror(portrait("male-1"))})
    Path("labels.csv").write_text("file,category\nd.jpg,2\n")
    for _ in range(2):
        built = import_faces(folder, SET, Path("labels.csv"))
        faces = by_source()
        kept = faces["renamed.jpg"]
        assert (kept.id, kept.category, kept.label_source, kept.confidence) == (
            "a",
            a.category,
            "consensus",
            0.9,
        )
        assert kept.extra["votes"] == "3"
        assert faces["b.jpg"].identity == faces["b again.jpg"].identity == "a" != faces["a.jpg"].identity
        edited = faces["c.jpg"]
        assert (edited.category, edited.label_source, edited.gender) == (c.category, "given: edited", "male")
        assert (faces["d.jpg"].category, faces["d.jpg"].label_source) == (2, "given: category")
        assert [(one.source, one.reason) for one in built.rejections] == [("e.jpg", "removed")]
        assert (built.faces.info.description, built.faces.info.licence) == ("Staff photos.", "CC0")
    assert Path("set/answers.db").read_text() == "theirs"


def correct(name, **changes):
    faces = load_faces(SET)
    changed = (dataclasses.replace(face, **changes) if face.id == name else face for face in faces.faces)
    save_faces(dataclasses.replace(faces, faces=tuple(changed)))


def test_correcting_one_face_does_not_rename_its_former_person(photos):
    labels = Path("labels.csv")
    labels.write_text("file,identity\na.jpg,Ann\nb.jpg,ann\nc.jpg,Ann\n")
    import_faces(photos({"a.jpg": LIGHT, "b.jpg": DARK, "ann.jpg": "male-1"}), SET, labels)
    correct("b", identity="Bea")
    import_faces(photos({"c.jpg": "male-0"}), SET, labels)
    identities = {face.id: face.identity for face in load_faces(SET).faces}
    assert identities.pop("ann").startswith("ann-")
    assert identities == {"a": "Ann", "b": "Bea", "c": "Ann"}


def test_corrections_count_at_once_and_outlast_an_unreadable_original(photos):
    folder = photos({"a.jpg": LIGHT, "b.jpg": DARK})
    first, whole = import_faces(folder, SET).faces.faces[0], Path("photos/a.jpg").read_bytes()
    box = first.box._replace(top=1)
    correct("a", category=3, doubtful=True, gender="male", box=box)
    edited = by_source()["a.jpg"]
    assert (edited.label_source, edited.doubtful, edited.confidence) == ("given: edited", False, None)
    assert by_source()["b.jpg"].label_source == "measured"
    for content in (whole[:999], whole):
        import_faces(photos({"a.jpg": content}), SET)
        assert by_source()["a.jpg"] == edited


def test_a_new_label_keeps_the_account_of_a_consensus(photos):
    folder = photos({"a.jpg": LIGHT, "b.jpg": DARK})
    faces = import_faces(folder, SET).faces
    info = dataclasses.replace(faces.info, labels=f"Two agreed.{EARLIER}{faces.info.labels}")
    save_faces(dataclasses.replace(faces, info=info))
    Path("labels.csv").write_text("file,category\nb.jpg,4\n")
    labels = import_faces(folder, SET, Path("labels.csv")).faces.info.labels
    assert labels.startswith(f"Two agreed.{EARLIER}The set's maker gave 1 of")


def test_a_withdrawn_photo_leaves_the_set(photos):
    folder = photos({"a.jpg": LIGHT, "b.jpg": DARK})
    import_faces(folder, folder / "set")
    (folder / "b.jpg").unlink()
    built = import_faces(folder, folder / "set")
    assert (built.dropped, built.rejections) == (["b.jpg"], [])
    assert len(contents(folder / "set/pictures")) == len(built.faces.faces) == 1


def test_another_least_size_applies_to_what_was_examined_before(photos, portrait):
    folder = photos({"a.jpg": LIGHT, "b.jpg": portrait(DARK).reduce(3)})
    assert [len(import_faces(folder, SET, min_face=least).faces.faces) for least in (80, 40, 80)] == [1, 2, 1]
    assert len(contents("set/pictures")) == 1


def test_mistakes_that_would_lose_something_are_refused(photos, portrait, cli):
    photos({"a.jpg": LIGHT})
    Path("labels.csv").write_text("file,category\na.jpg,1\n")
    Path("other").mkdir()
    portrait(DARK).save("other/a.jpg")
    cli("faces", "import", "photos", "--labels", "labels.csv", "--out", SET)
    before = contents("set/pictures"), Path("set/faces.csv").read_bytes()
    for arguments, message in [
        (("photos", "--out", SET), "Give --labels again"),
        (("other", "--out", SET), "imported from other pictures"),
        (("photos", "--out", "other"), "already holds files"),
        (("photos", "--out", "photos"), "among the originals"),
        (("photos", "--out", "labels.csv"), "is a file"),
        (("nowhere", "--out", "new"), "does not exist"),
        (("photos", "--out", "new", "--sreds-model", "set/set.json"), "not a SREDS model"),
        (
            ("photos", "--labels", "labels.csv", "--out", SET, "--min-face", 900),
            "No picture in photos could be used",
        ),
    ]:
        done = cli("faces", "import", *arguments)
        assert (done.status, message in done.err) == (2, True), done.err
    with filelock.FileLock("set/.progress.lock"):
        assert "Another cropaudit" in cli("faces", "import", "photos", "--out", SET).err
    with closing(sqlite3.connect("set/progress.db")) as database:
        database.execute("PRAGMA user_version = 2")
    assert "newer" in cli("faces", "import", "photos", "--out", SET).err
    assert (contents("set/pictures"), Path("set/faces.csv").read_bytes()) == before
    assert not Path("new").exists()


def test_a_saved_sreds_model_scores_another_set(photos, cli):
    photos({f"{'few/' * (number < 2)}{number}.jpg": f"male-{number}" for number in range(13)})
    cli("faces", "import", "photos", "--out", "all", "--save-sreds", "model.json")
    cli("faces", "import", "photos/few", "--out", "carried", "--sreds-model", "model.json")
    cli("faces", "import", "photos/few", "--out", "alone")
    whole, carried, alone = (
        pd.read_csv(io.StringIO(cli("faces", "show", name, "--csv").out))
        for name in ("all", "carried", "alone")
    )
    assert json.loads(Path("model.json").read_text())["faces"] == 13
    assert (whole.rsr.mean(), whole.rsr.std(ddof=0)) == pytest.approx((0, 1), abs=0.01)
    few = whole[whole.source.str.startswith("few/")]
    assert carried.sreds.tolist() == few.sreds.tolist() != alone.sreds.tolist()
    assert alone.tone.tolist() == few.tone.tolist()


def test_odd_names_stay_text(photos, cli):
    photos({b"caf\xe9.jpg": LIGHT, "=1+1 <b>.jpg": DARK, "\x1b[2J<script>.jpg": b"x"})
    done = cli("faces", "import", "photos", "--out", SET)
    assert set(by_source()) == {"caf\\xe9.jpg", "=1+1 <b>.jpg"}
    assert "\x1b" not in done.out
    assert ",'=1+1" in Path("set/faces.csv").read_text()
    cli("faces", "show", SET)
    assert "<script>" not in Path("set/datasheet.html").read_text()


def test_an_imported_set_can_be_audited(photos, cli):
    photos({f"{name}.jpg": name for name in (LIGHT, DARK, "female-2", "male-3")})
    Path("labels.csv").write_text(f"file,category\n{LIGHT},1\nfemale-2,1\n{DARK},4\nmale-3,4\n")
    imported = cli("faces", "import", "photos", "--labels", "labels.csv", "--out", SET, "--json")
    assert json.loads(imported.out)["people"] == 4
    done = cli(
        "run", "--protocol", "pairs", "--faces", SET, "--cropper", "center", "--comparison", "1-4", "--json"
    )
    assert json.loads(done.out)["results"][0]["comparisons"][0]["pairs"] == 2


def test_several_folders_and_age_bands_make_groups(photos, cli):
    photos({"x/img/1.jpg": LIGHT, "x/img/2.jpg": "male-3", "y/img/1.jpg": DARK})
    rows = "x/img/1.jpg,20-29,S\nx/img/2.jpg,30-39,M\ny/img/1.jpg,70+,L\n"
    Path("labels.csv").write_text(f"shot,years,size\n{rows}")
    folders = ("photos/x/img", "photos/y/img", "photos/x/img/")
    done = cli("faces", "import", *folders, "--labels", "labels.csv", "--column", "age=years", "--out", SET)
    assert done.status == 0, done.err
    assert [(face.extra["age_band"], face.extra["given_size"]) for face in by_source().values()] == [
        ("20-29", "S"),
        ("30-39", "M"),
        ("70+", "L"),
    ]
    design = (
        "--protocol",
        "pairs",
        "--faces",
        SET,
        "--comparison",
        "age<35 vs age>=35",
        "--pairs",
        "all",
        "--workers",
        1,
    )
    done = cli("run", *design, "--cropper", "center", "--out", "run")
    assert "1 face whose band lies on both sides of 35: 30-39" in done.err
    assert set(pd.read_csv("run/trials.csv").top_face) == {"x-img-1", "y-img-1"}
