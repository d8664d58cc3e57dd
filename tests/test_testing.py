import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from cropaudit import InputError
from cropaudit.testing import CropauditWarning, assert_unbiased
from tests.scripted import Scripted

SMALL = {"people": 16, "comparisons": ["1-4"], "out": "runs"}


def test_the_default_design_is_large_enough_for_strict():
    assert assert_unbiased(Scripted(), strict=True, out="runs").verdict == "equivalent"


def test_a_failure_gives_the_group_the_size_the_interval_and_the_report():
    with pytest.raises(
        AssertionError, match=r"favours darker faces.* 100% .*interval \d+% to 100%"
    ) as failure:
        assert_unbiased(Scripted(lighter=0), **SMALL)
    assert Path(str(failure.value).rpartition("Report: ")[2]).is_file()


def test_inconclusive_warns_and_an_old_run_is_never_reused():
    with pytest.warns(CropauditWarning, match="is still possible"):
        assert_unbiased(Scripted(), **SMALL)
    with pytest.raises(AssertionError, match="the model is missing"):
        assert_unbiased(Scripted(broken=1), **SMALL)


def test_a_baseline_is_written_only_on_request_and_then_holds(monkeypatch):
    with pytest.raises(InputError, match="--cropaudit-update-baselines"):
        assert_unbiased(Scripted(), baseline="base.json", **SMALL)
    with monkeypatch.context() as patch:
        patch.setenv("CROPAUDIT_UPDATE_BASELINES", "1")
        with pytest.warns(CropauditWarning):
            assert_unbiased(Scripted(), baseline="base.json", **SMALL)
    with pytest.raises(AssertionError, match=r"Worse than the baseline by 50\.0 points"):
        assert_unbiased(Scripted(lighter=1), baseline="base.json", **SMALL)


def test_the_plug_in_is_registered_and_loads_nothing_heavy():
    assert entry_points(group="pytest11")["cropaudit"].value == "cropaudit.pytest_plugin"
    code = "import sys; old = {*sys.modules}; import cropaudit.testing; print(*{*sys.modules} - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names == {"cropaudit"}
