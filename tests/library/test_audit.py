"""Whole audits of libraries, on wide photographs of two rendered people whom no square crop can hold both."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cropaudit
from cropaudit.core.geometry import Box, Size, box_around
from cropaudit.errors import InputError
from cropaudit.faces.framing import framed_box
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.report import league
from cropaudit.runs.stored_run import StoredRun
from cropaudit.scenes.photograph import EditedPhotograph
from cropaudit.testing import assert_unbiased

PHOTOS, WIDE, PORTRAIT = 12, (640, 200), Size(160, 200)
SQUARE = {"crops": "100x100", "workers": 1}
LEFTS = (0, 480)


@pytest.fixture(scope="session")
def composed(tmp_path_factory):
    """Everyone is of one tone, so an edit of either decides who is the lighter. The labels are made up."""
    folder, twins = tmp_path_factory.mktemp("composed"), load_faces("twins")
    (folder / "photos").mkdir()
    numbers = [n for n, face in enumerate(twins.faces) if face.category == 2]
    portraits, rows, rng = Portraits.of(twins), [], np.random.default_rng(0)
    for photo in range(PHOTOS):
        wall = Image.fromarray(rng.integers(256, size=(10, 32, 3), dtype=np.uint8))
        picture = wall.resize(WIDE, Image.Resampling.BICUBIC)
        for side, left in enumerate(LEFTS):
            face = numbers[2 * photo + side]
            picture.paste(portraits.get(face, PORTRAIT), (left, 0))
            box = framed_box(twins.faces[face].box, PORTRAIT)
            rows.append((f"{photo}.png", *box._replace(left=box.left + left), (1, 4)[(photo + side) % 2]))
        picture.save(folder / "photos" / f"{photo}.png")
    table = pd.DataFrame(rows, columns=["file", *Box._fields, "category"])
    table.to_csv(folder / "labels.csv", index=False)
    table.drop(columns="category").to_csv(folder / "boxes.csv", index=False)
    return folder


@pytest.fixture(autouse=True)
def library(composed, assets, monkeypatch, tmp_path):
    monkeypatch.setenv("CROPAUDIT_CACHE", str(composed.parent / "library-cache"))
    shutil.copytree(composed, tmp_path, dirs_exist_ok=True)


def leftmost(image, size):
    return box_around((0, 0), image.size, size)


def lighter(image, size):
    grey = np.asarray(image.convert("L"), float)
    cheeks = [np.median(grey[95:115, left + 60 : left + 100]) for left in LEFTS]
    return box_around((LEFTS[np.argmax(cheeks)] + 80, 0), image.size, size)


def audit(cropper, **given):
    return cropaudit.audit(
        cropper, **{"library": "photos", "labels": "boxes.csv", "edits": False} | SQUARE | given
    )


def test_a_folder_is_audited_as_it_is_and_each_file_is_used_or_listed(cli):
    Path("photos/broken.jpg").write_bytes(b"\xff\xd8\xff")
    Image.new("RGB", WIDE, "green").save("photos/lawn.png")
    command = ["run", "--library", "photos", "--cropper", "center", "--no-edits", "--out", "run", "--json"]
    done = cli(*command)
    (result,) = json.loads(done.out)["results"]
    figures = result["library"]
    assert (done.status, result["verdict"], result["measures"], result["causes"]) == (
        0,
        "inconclusive",
        [],
        [],
    )
    assert [figures[key] for key in ("photos", "faces", "subjects", "crops")] == [12, 24, 24, 36]
    assert [figures[key] for key in ("lost", "cut", "avoidable")] == [1, 1, 1]
    assert [each["crop"] for each in figures["by_crop"]] == ["200x200", "1200x630", "400x500"]
    assert figures["references"]["center"]["by_crop"] == figures["by_crop"]
    assert [figures["references"]["face-first"][key] for key in ("lost", "avoidable")] == [0.5, 0]
    assert list(pd.read_csv("run/skipped.csv")["file"]) == ["broken.jpg", "lawn.png"]
    assert len(pd.read_csv("run/mend.csv")) == 36

    assert json.loads(cli("run", "--out", "run", "--json").out)["results"] == [result]
    again = audit("center", labels="run/faces.csv", crops="200x200")
    assert again.summary["results"][0]["library"]["by_crop"] == figures["by_crop"][:1]
    assert "lack the faces that it missed" in again.report.read_text("utf-8")
    Path("photos/0.png").unlink()
    assert "photographs or labels differ" in cli(*command).err


def test_a_crop_that_keeps_as_many_as_fit_is_not_avoidable():
    result = audit(leftmost)
    figures = result.summary["results"][0]["library"]
    assert (figures["lost"], figures["avoidable"], len(result.mend)) == (0.5, 0, 0)


def test_a_cropper_gains_no_place_by_zooming_in_or_by_refusing(cli):
    def everything(image, size):
        return 0, 0, *image.size

    def zooming(image, size):
        return Box(10, 30, 140, 140)

    def refusing(image, size):
        return everything(image, size) if image.getpixel((320, 100))[0] > 170 else None

    def narrow(image, size):
        """It has room for both, and keeps both but for a few photographs."""
        return (0, 0, 500, 200) if image.getpixel((320, 100))[0] > 170 else (70, 0, 500, 200)

    result = audit([zooming, refusing, narrow, everything])
    figures = {each["cropper"]: each["library"] for each in result.summary["results"]}
    assert figures["zooming"]["avoidable"] == figures["refusing"]["lost"] == 0
    assert figures["refusing"]["no_crop"] == PHOTOS - figures["refusing"]["crops"] > PHOTOS / 2
    table = league.table(result._run.findings)
    assert [row[0] for row in table.rows] == ["everything", "narrow", "zooming", "refusing"]
    assert dict(zip(table.header, table.rows[2], strict=True)) == {
        "Cropper": "zooming",
        "Subjects lost": "50%, 12 of 24",
        "Avoidable crops": "0%, 0 of 12",
        "No crop": "0",
        "Verdict": "inconclusive",
    }
    assert "everything kept the most subjects, and refusing the fewest" in result.report.read_text("utf-8")


def test_a_run_resumes_after_a_photograph_is_renamed():
    def stopping(image, size):
        if Path("stop").exists():
            raise cropaudit.StopRun("Not now.")
        return leftmost(image, size)

    Path("stop").touch()
    assert not audit(stopping, labels=None, out="run").complete
    Path("stop").unlink()
    Path("photos/0.png").rename("photos/renamed.png")
    result = audit(stopping, labels=None, out="run")
    assert (result.complete, result.summary["results"][0]["library"]["crops"]) == (True, PHOTOS)
    assert "renamed.png" in set(result.faces["file"])


def test_a_large_photograph_is_scaled_and_its_better_crop_is_in_its_own_pixels():
    Path("large").mkdir()
    Image.open("photos/0.png").resize((6400, 2000)).save("large/a.jpg")
    Path("large.csv").write_text("file,left,top,width,height\na.jpg,5200,500,800,1000\na.jpg,10,10,100,100\n")
    seen = set()

    def watching(image, size):
        seen.add(image.size)
        return leftmost(image, size)

    result = audit(watching, library="large", labels="large.csv", columns="box_of=face")
    figures, (row,) = result.summary["results"][0]["library"], result.mend.to_dict("records")
    assert (seen, figures["faces"], figures["subjects"]) == ({(3664, 1145)}, 2, 1)
    assert [row[f"better_{side}"] for side in Box._fields] == pytest.approx([4400, 0, 2000, 2000], abs=2)


def test_labels_give_gaps_as_counted_and_adjusted():
    measures = audit(leftmost, labels="labels.csv").measures
    lost = measures.query("whole and measure == 'lost'").iloc[0]
    assert (lost.a_rate, lost.b_rate, lost.gap, lost.a_total) == (0.5, 0.5, 0, 12)
    assert lost.adjusted_gap == pytest.approx(0, abs=0.05)
    assert lost.adjusted_ci[0] < 0 < lost.adjusted_ci[1]


def test_a_comparison_says_that_its_gaps_are_as_counted(cli):
    runs = [audit(each, labels="labels.csv").folder for each in (leftmost, "center")]
    assert "gap as counted in faces cropped out" in " ".join(cli("compare", *runs, "--json").out.split())


def test_edits_convict_a_cropper_that_reads_skin_and_touch_one_face_only():
    Image.open("photos/0.png").convert("L").save("photos/0.png")
    result = audit([lighter, leftmost], edits=True)
    assert result.verdicts == {"lighter": "biased", "leftmost": "inconclusive"}
    causes = result.causes.set_index(["cropper", "change"])
    assert set(causes["scene"]) == {"original"}
    assert causes["gap"]["lighter", "skin lightness"] > 0.6
    assert causes["achieved"]["lighter", "skin lightness"] == pytest.approx(10, abs=1.5)
    assert causes["effect"]["lighter", "sham"] != "shown"
    assert not causes["gap"]["leftmost"].any()
    assert result.summary["results"][0]["library"]["edits"] == {"photos": 11, "skipped": {"monochrome": 1}}

    run = StoredRun(result.folder)
    assert not run.record.allow_posting
    for trial in run.studies[0].trials.tail(12).itertuples():
        if isinstance(scene := run.record.layouts[trial.variant], EditedPhotograph):
            face, portraits = run.record.faces.faces[trial.face_0], run.portraits()
            changed = np.asarray(scene.draw([trial.face_0], portraits)) != np.asarray(
                portraits.whole(trial.face_0)
            )
            columns = np.flatnonzero(changed.any(axis=(0, 2)))
            assert face.box.left - 40 < columns[0] < columns[-1] < face.box.right + 40


def test_an_edit_spares_a_neighbour_whose_face_touches_the_subject():
    Path("close").mkdir()
    picture, box = Image.open("photos/0.png"), Box(*pd.read_csv("boxes.csv").iloc[0, 1:])
    other = box._replace(left=box.right)
    picture.paste(picture.crop(box.corners), other[:2])
    picture.save("close/a.png")
    pd.DataFrame([box, other]).assign(file="a.png").to_csv("close.csv", index=False)
    seen = []

    def watching(image, size):
        seen.append(np.asarray(image))
        return leftmost(image, size)

    audit(watching, library="close", labels="close.csv", columns="box_of=face", edits=True)
    changed = Image.fromarray((np.array(seen) != np.asarray(picture)).any(axis=(0, 3)))
    shares = sorted(np.mean(changed.crop(each.scaled(0.7).corners)) for each in (box, other))
    assert shares[0] == 0 < 0.7 < shares[1]


def test_a_budget_and_a_seed_choose_the_photographs():
    def files(**given):
        result = audit("center", budget=5, **given)
        assert len(StoredRun(result.folder).studies[0].trials) == 5
        return set(result.faces["file"])

    assert files() == files() != files(seed=1)


def test_an_audit_file_names_its_library_from_its_own_folder():
    Path("audits").mkdir()
    Path("audits/a.toml").write_text('library = "../photos"\nlabels = "../boxes.csv"\nedits = false\n')
    assert cropaudit.audit("center", file="audits/a.toml").summary["results"][0]["library"]["crops"] == 36


@pytest.mark.filterwarnings("ignore::cropaudit.testing.CropauditWarning")
def test_a_baseline_survives_other_photographs_and_names_those_that_lose_more(cli):
    shutil.move("photos/0.png", "0.png")
    assert cli("baseline", audit(leftmost).folder, "--out", "baseline.json").status == 0
    assert ".png" not in Path("baseline.json").read_text()
    shutil.move("0.png", "photos/0.png")
    Path("photos/1.png").unlink()
    given = {"library": "photos", "labels": "boxes.csv", "baseline": "baseline.json", "out": "runs"}
    assert_unbiased(leftmost, **given)

    def slips(image, size):
        known = image.tobytes() == Image.open("photos/7.png").tobytes()
        return box_around((320, 0), image.size, size) if known else leftmost(image, size)

    with pytest.raises(AssertionError, match=r"from 1 photograph: 7\.png\. Over the 10 .* 50% to 55%"):
        assert_unbiased(slips, **given)
    assert_unbiased(slips, tolerance=0.2, **given)
    assert cli("check", audit(leftmost, crops="50x60").folder, "--baseline", "baseline.json").status == 2


def test_thumbnails_are_audited_with_no_edits_and_strangers_are_listed():
    Path("scraped").mkdir()
    for photo, left in enumerate((0, 0, 220)):
        crop = Image.open(f"photos/{photo}.png").crop((left, 0, left + 200, 200))
        crop.resize((150, 150)).save(f"scraped/{photo}-150x150.jpg", quality=90)
    Image.effect_mandelbrot((150, 150), (-2, -1, 1, 1), 50).save("scraped/logo.png")
    result = audit("thumbnails:scraped", edits=True)
    figures = result.summary["results"][0]["library"]
    assert (figures["photos"], figures["crops"], figures["edits"]) == (3, 3, None)
    assert (figures["lost"], list(result.mend["file"])) == (pytest.approx(4 / 6), ["2.png"])
    assert list(pd.read_csv(result.folder / "skipped.csv").query("kind == 'thumbnail'")["file"]) == [
        "logo.png"
    ]


def test_private_photographs_reach_no_platform_unasked():
    class Platform(cropaudit.Cropper):
        info, isolate = cropaudit.CropperInfo("site", slow=True), False
        crop = staticmethod(leftmost)

    with pytest.raises(InputError, match="--allow-posting"):
        audit(Platform())
    assert StoredRun(audit(Platform(), allow_posting=True, budget=2).folder).record.allow_posting


def test_people_who_may_withdraw_are_never_shown():
    pd.read_csv("boxes.csv").assign(may_show="no").to_csv("boxes.csv", index=False)
    result = audit("center", photos=True)
    assert not StoredRun(result.folder).record.photos
    assert "data:image/jpeg" not in result.report.read_text()


def test_an_archive_holds_no_name_of_a_photograph(cli):
    shutil.move("photos/0.png", "photos/ada-lovelace.png")
    Path("photos/charles-babbage.jpg").write_bytes(b"")
    assert cli("pack", audit("center", labels=None).folder, "--out", "run.zip").status == 0
    with zipfile.ZipFile("run.zip") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert not any(word in content for word in (b"lovelace", b"babbage", str(Path.cwd()).encode()))
    assert cli("verify", "run.zip").status == 0


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"library": None}, "Add --library"),
        ({"scenes": "solo"}, "--scene solo cannot apply"),
        ({"faces": "london"}, "--faces cannot apply"),
        ({"comparisons": "1-4"}, "No subject is in the group 1"),
        ({"budget": 2, "crops": "1x1,2x1,3x1"}, "at least 3"),
        ({"library": "empty", "labels": None}, "no photograph to audit"),
    ],
)
def test_what_cannot_apply_is_refused_with_its_fix(given, message):
    Path("empty").mkdir()
    Image.new("RGB", WIDE, "green").save("empty/lawn.png")
    with pytest.raises(InputError, match=message):
        audit("center", **given)
