import json
import re
from pathlib import Path

import pytest

from cropaudit.errors import StopRun
from cropaudit.platforms.base import Platform


class Site(Platform):
    """At the default pace. Nothing is ever sent."""

    url = "http://127.0.0.1"

    def crop_many(self, trials):
        raise StopRun("The quota is used up.")

    def post(self, upload):
        raise NotImplementedError

    view = post


class SameHost(Site):
    url = "http://127.0.0.1/other"


class Delayed(Site):
    pacing = {"daily_quota": 10_000, "delay": 3600}  # noqa: RUF012


@pytest.fixture
def said(cli):
    def call(*command, classes=("Site",), more=""):
        specs = [f"python:{__name__}:{name}" for name in classes]
        Path("a.toml").write_text(f"croppers = {json.dumps(specs)}\nprotocol = 'pairs'\n{more}")
        return cli(*command or ("schedule", "--for", "cron"), "a.toml")

    return call


def test_an_audit_of_pairs_takes_26_days_and_both_commands_say_so(said):
    assert "take 26 days at 30 a day" in (done := said()).err
    assert (done.status, "cannot finish" in done.out) == (0, False)
    assert "take 26 days" in (done := said("watch", "--json")).err
    assert "take 26 days" in json.loads(done.out)["warnings"][0]


def test_either_remedy_that_it_names_is_enough(said):
    every, budget = re.findall("`(.*?)`", said().err)
    assert budget == f"budget = {7 * 30}"
    assert said(more=budget).err == said(more=f"[schedule]\n{every}").err == ""


def test_a_delay_counts_and_platforms_at_one_address_share_its_quota(said):
    assert "at 24 a day" in said(classes=["Delayed"]).err
    assert "budget = 105" in said(classes=["Site", "SameHost"], more="budget = 210").err
