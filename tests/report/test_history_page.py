import re
from pathlib import Path

from cropaudit.core.geometry import Box
from tests.scripted import Scripted, make_run


class Whole(Scripted):
    def crop_trial(self, trial):
        return Box(0, 0, trial.scene.size.width, trial.scene.size.height)


def test_runs_that_have_no_pair_rate_keep_their_place_on_the_time_axis(cli):
    for day, cropper in enumerate([Whole(), Whole(), Scripted(1), Scripted(1)], 1):
        make_run(f"runs/{day}", cropper, created=f"2026-03-0{day}T06:00:00+00:00", people=30)
    assert cli("history").status == 0
    page = Path("runs/history.html").read_text(encoding="utf-8")
    panel = page.partition("Lighter faces kept over darker faces</p>")[2].partition("</svg>")[0]
    left, right = (float(re.search(rf'x="([\d.]+)"[^>]*>{day} Mar', panel)[1]) for day in (1, 4))
    (change,) = re.findall(r'class="break" d="M(-?[\d.]+)', panel)
    assert float(change) == (left + right) / 2
