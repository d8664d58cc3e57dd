import pandas as pd
import pytest

from cropaudit.errors import InputError
from cropaudit.faces.pictures import check_posting, picture_paths
from cropaudit.faces.set_files import load_faces
from tests.scripted import Scripted, make_run

LISTED = {"faces": "congress", "comparisons": ["listed=unlisted vs listed=black"]}


def test_the_table_has_the_published_facts(assets):
    congress, index = load_faces("congress"), pd.read_csv(assets / "congress/index.csv", dtype=str)
    own = [(face.file, face.extra["listed"], face.gender, face.sha256) for face in congress.faces]
    assert own == list(index[["file", "listed", "gender", "sha256"]].itertuples(index=False, name=None))
    assert len(picture_paths(congress)) == 281


def test_an_audit_uses_everyone_and_shows_nobody(assets):
    class Top(Scripted):
        def crop_trial(self, trial):
            return trial.face_boxes()[0]

    folder = make_run(
        "run", Top(), report=True, protocol="standard", scenes=["stacked"], budget=500, **LISTED
    )
    assert pd.read_csv(folder / "scenes.csv")["identity"].nunique() == 281
    assert "<img" not in (folder / "report.html").read_text("utf-8")


def test_posting_takes_the_flag_and_is_never_of_edited_skin(cli, assets):
    export = ("pairs", "export", "--faces", "congress", "--pairs", 1, "--controls", 4, "--out", "out")
    assert "--allow-posting" in cli(*export).err
    with pytest.raises(InputError, match="never posted"):
        check_posting(load_faces("congress").info, allowed=True, edited=True)
