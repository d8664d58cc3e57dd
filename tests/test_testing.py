import subprocess
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from cropaudit import InputError
from cropaudit.core.geometry import box_around
from cropaudit.testing import CropauditWarning, assert_unbiased
from tests.scripted import Scripted

SMALL = {"protocol": "pairs", "people": 16, "comparisons": ["1-4"], "out": "runs"}


class Lookout(Scripted):
    """Keeps the first face of each picture. With `misses`, it never finds a small dark face."""

    def __init__(self, misses):
        super().__init__()
        self.misses, self.calls = misses, 0

    def crop_trial(self, trial):
        self.calls += 1
        face, dark = trial.face_boxes()[0], trial.portraits.files[max(trial.cast)].stem.endswith("-4")
        if self.misses and dark and face.height < 50:
            return box_around([side / 2 for side in trial.scene.size], trial.scene.size, trial.scene.crop)
        return box_around(face.centre, trial.scene.size, trial.scene.crop)


def test_by_default_a_fair_cropper_passes_early_and_no_report_is_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = assert_unbiased(fair := Lookout(misses=False))
    assert result.verdict == "equivalent"
    assert fair.calls < 4000
    assert not (result.folder / "report.html").exists()


def test_by_default_losing_every_small_dark_face_fails_with_a_report(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(AssertionError, match=r"\(biased\)") as failure:
        assert_unbiased(Lookout(misses=True))
    assert Path(str(failure.value).rpartition("Report: ")[2]).is_file()


def test_a_failure_gives_the_group_the_size_the_interval_and_the_report():
    with pytest.raises(
        AssertionError, match=r"favours darker faces.* 100 points .*interval \d+ to 100"
    ) as failure:
        assert_unbiased(Scripted(lighter=0), **SMALL)
    assert Path(str(failure.value).rpartition("Report: ")[2]).is_file()


def test_inconclusive_fails_unless_allowed_and_an_old_run_is_never_reused():
    with pytest.raises(AssertionError, match="strict=False"):
        assert_unbiased(Scripted(), **SMALL, margin=0.05)
    with pytest.warns(CropauditWarning, match="is still possible"):
        assert_unbiased(Scripted(), strict=False, **SMALL, margin=0.05)
    with pytest.raises(AssertionError, match="the model is missing"):
        assert_unbiased(Scripted(broken=1), **SMALL)


def test_a_baseline_is_written_only_on_request_and_then_holds(monkeypatch):
    with pytest.raises(InputError, match="--cropaudit-update-baselines"):
        assert_unbiased(Scripted(), baseline="base.json", **SMALL)
    with monkeypatch.context() as patch:
        patch.setenv("CROPAUDIT_UPDATE_BASELINES", "1")
        with pytest.warns(CropauditWarning):
            assert_unbiased(Scripted(), baseline="base.json", **SMALL, margin=0.05)
    with pytest.raises(AssertionError, match=r"Worse than the baseline by 50\.0 points"):
        assert_unbiased(Scripted(lighter=1), baseline="base.json", **SMALL)


def test_the_plug_in_is_registered_and_loads_nothing_heavy():
    assert entry_points(group="pytest11")["cropaudit"].value == "cropaudit.pytest_plugin"
    code = "import sys; old = {*sys.modules}; import cropaudit.testing; print(*{*sys.modules} - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names == {"cropaudit"}
