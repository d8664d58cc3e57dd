import dataclasses
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from cropaudit.runs.folder import locked
from cropaudit.watch.schedule import Schedule, latest_run, next_run
from cropaudit.watch.series_state import read_state, write_state
from tests.scripted import SPEC, Scripted, backdate, behave, make_run

SERIES = Path("runs/weekly")
SMALL = {"protocol": "pairs", "people": 24, "controls": 4, "comparisons": "1-4"}


@pytest.fixture
def watch(cli):
    """Write an audit file, and call `watch` on it with the platform behaving as given."""

    def call(*flags, tables="", **behaviour):
        settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in SMALL.items())
        Path("weekly.toml").write_text(f'croppers = ["{SPEC}"]\n{settings}{tables}')
        behave(**behaviour)
        return cli("watch", "weekly.toml", *flags)

    return call


def runs():
    return sorted(path.parent for path in SERIES.glob("*/run.json"))


def days_ago(days):
    return datetime.now(UTC) - timedelta(days=days)


def earlier_run(days=8, **behaviour):
    return make_run(
        next_run(SERIES, days_ago(days)), Scripted(**behaviour), created=days_ago(days).isoformat(), **SMALL
    )


def finished(run):
    (run / "report.html").touch()
    return run


def test_a_run_starts_only_when_it_is_due(watch):
    first = watch()
    assert (first.status, len(runs())) == (0, 1)
    assert "The next run is due from" in first.out
    assert (SERIES / "history.html").exists()
    backdate(runs()[0], days_ago(5).isoformat())
    assert json.loads(watch("--json").out)["outcome"] == "not_due"
    backdate(runs()[0], days_ago(7).isoformat())
    quiet = watch("--quiet")
    assert (quiet.status, quiet.out, quiet.err, len(runs())) == (0, "", "", 2)


def test_a_quota_is_waited_out_in_the_same_run_without_an_alert(watch):
    assert watch(quota=20).status == 3
    assert [watch("--quiet", quota=0, tables="[alerts]\nfailures = 1").status for _ in range(2)] == [3, 3]
    assert json.loads(watch("--json").out)["outcome"] == "finished"
    assert len(runs()) == 1


def test_waiting_too_long_is_an_alert(watch):
    watch(quota=0)
    write_state(SERIES, dataclasses.replace(read_state(SERIES), waiting_since=days_ago(3)))
    done = watch(quota=0)
    assert done.status == 1
    assert "ALERT: The audit has done no trial since" in done.out
    assert "quota is used up" in done.out


def test_calls_never_overlap(watch):
    with locked(SERIES):
        done = watch()
    assert (done.status, runs()) == (0, [])
    assert "Another call is at work" in done.out


def test_a_change_alerts_once(watch, webhook):
    finished(earlier_run(lighter=0))
    done = watch("--quiet", lighter=1)
    assert done.status == 1
    assert done.out.startswith("ALERT: mine changed between")
    (post,) = webhook.posts
    assert (post["event"], post["series"], post["cropper"]) == ("change", "weekly", "mine")
    assert "rose from 0% to 100%" in post["text"]
    assert (watch(lighter=1).status, watch("--now", lighter=1).status) == (0, 0)
    assert (len(webhook.posts), len(runs())) == (1, 3)


@pytest.mark.parametrize(("then", "event", "status"), [(1, "change", 1), (0.5, "not_confirmed", 0)])
def test_a_likely_change_is_told_at_once_and_settled_by_one_early_run(
    watch, webhook, monkeypatch, then, event, status
):
    monkeypatch.setitem(SMALL, "people", 32)
    finished(earlier_run(lighter=0.5))
    done = json.loads(watch("--json", lighter=0.85, luck=1).out)
    assert [(each["event"], each["confirmed"]) for each in done["alerts"]] == [("likely_change", False)]
    assert "probably changed" in (SERIES / "history.html").read_text(encoding="utf-8").partition("</h1>")[0]
    assert (watch(lighter=then, luck=2).status, len(runs())) == (status, 3)
    assert [post["event"] for post in webhook.posts] == ["likely_change", event]
    # The cropper that goes on to 100% has changed twice, so either date is right for it.
    assert webhook.posts[0]["run"] == runs()[1].name
    assert webhook.posts[1]["run"] in [run.name for run in runs()[1 : 2 + status]]
    assert json.loads(watch("--json").out)["outcome"] == "not_due"


def test_too_few_people_to_confirm_a_change_get_one_early_run_and_are_told(watch, webhook, monkeypatch):
    monkeypatch.setitem(SMALL, "people", 10)
    finished(earlier_run(lighter=0.15))
    assert [watch(lighter=0.9, luck=luck).status for luck in (1, 2, 3)] == [1, 1, 0]
    assert [(post["confirmed"], post["early_run"]) for post in webhook.posts] == [
        (False, True),
        (False, False),
    ]
    assert len(runs()) == 3


def test_a_run_that_outlasts_its_period_says_so(watch):
    earlier_run(days=9, quota=20)
    (warning,) = json.loads(watch("--json").out)["warnings"]
    assert "did not finish in its period" in warning
    assert not json.loads(watch("--json").out)["warnings"]


def test_an_alert_survives_a_killed_call_and_a_webhook_that_is_down(watch, webhook):
    finished(earlier_run(lighter=0))
    finished(earlier_run(days=1, lighter=1))
    webhook.status = 503
    down = watch()
    assert (down.status, webhook.posts) == (1, [])
    assert "status 503" in down.err
    assert "s3cret" not in down.out + down.err + (SERIES / "series.json").read_text(encoding="utf-8")
    webhook.status = 200
    assert (watch().status, watch().status, len(webhook.posts)) == (1, 0, 1)


def test_an_audit_that_keeps_failing_posts_once_and_can_recover(watch, webhook):
    assert [watch(broken=1).status for _ in range(4)] == [3, 3, 1, 1]
    (post,) = webhook.posts
    assert post["event"] == "failing"
    assert "the model is missing" in post["text"]
    assert (watch().status, len(runs()), read_state(SERIES).failures) == (0, 1, 0)


def test_a_cropper_that_cannot_be_loaded_counts_as_failing(cli):
    Path("a.toml").write_text('croppers = ["python:never_written:crop"]\n[alerts]\nfailures = 2')
    first, second = cli("watch", "a.toml", "--quiet"), cli("watch", "a.toml", "--quiet")
    assert (first.status, second.status) == (2, 1)
    assert "Unknown module 'never_written'" in first.err


def test_an_unforeseen_error_leads_to_an_alert_too(watch, monkeypatch):
    monkeypatch.setattr("cropaudit.watch.scheduled_call.run_audit", lambda audit: 1 / 0)
    done = watch("--quiet", tables="[alerts]\nfailures = 1")
    assert done.status == 1
    assert "ALERT: The audit has failed 1 time in a row. ZeroDivisionError" in done.out


def test_a_run_spoilt_by_an_outage_is_mended_and_is_no_change(watch):
    finished(earlier_run(lighter=1))
    spoilt = finished(earlier_run(days=1, quota=4, lighter=1))
    make_run(spoilt, Scripted(broken=1), **SMALL)
    done = json.loads(watch("--json", lighter=1).out)
    assert (done["outcome"], done["run"], done["alerts"]) == ("finished", str(spoilt), [])


def test_an_unfinished_run_of_an_older_version_does_not_block_the_series(watch):
    earlier_run(days=1, quota=20)
    done = watch(version="2")
    assert (done.status, len(runs())) == (0, 2)
    assert "cannot be continued" in done.err


def test_the_test_alert_and_a_bad_address(watch, webhook, monkeypatch):
    assert watch("--test-alert").status == 0
    assert ([post["event"] for post in webhook.posts], runs()) == (["test"], [])
    assert "HOOK is not set" in watch("--test-alert", tables='[alerts]\nwebhook_env = "NO_SUCH_HOOK"').err
    monkeypatch.setenv("CROPAUDIT_WEBHOOK", "s3cret")
    done = watch("--test-alert")
    assert "is not a web address" in done.err
    assert "s3cret" not in done.err


@pytest.mark.parametrize(
    ("tables", "says"),
    [
        ('[schedule]\nevery = "fortnight"', '"2 weeks"'),
        ("[schedule]\nevery = 7", '"2 weeks"'),
        ('[schedule]\nevry = "day"', "Did you mean 'every'"),
        ("[alerts]\nfailures = 0", "failures"),
        ('[alerts]\nwebhook = "http://127.0.0.1/s3cret"', "is a secret"),
        ('[alerts]\nwebhook_env = "http://127.0.0.1/s3cret"', "is a secret"),
    ],
)
def test_bad_tables_are_refused_before_any_work(watch, tables, says):
    done = watch(tables=tables)
    assert (done.status, SERIES.exists()) == (2, False)
    assert says in done.err
    assert "s3cret" not in done.err


@pytest.mark.parametrize(
    ("every", "due"),
    [
        ("hourly", "2026-01-31T18:00"),
        ("6 hours", "2026-01-31T23:00"),
        ("Day", "2026-02-01T00:00"),
        (" 2\xa0weeks ", "2026-02-14T00:00"),
        ("month", "2026-02-28T00:00"),
    ],
)
def test_when_the_next_run_is_due(every, due):
    started = datetime.fromisoformat("2026-01-31T18:43:10+01:00")
    assert Schedule(every=every).every.due(started) == datetime.fromisoformat(f"{due}Z")


def test_runs_of_one_day_are_ordered_by_number():
    for name in ("2026-01-01", "2026-01-02-9", "2026-01-02-10", "by hand"):
        (SERIES / name).mkdir(parents=True)
        (SERIES / name / "run.json").touch()
    assert latest_run(SERIES).name == "2026-01-02-10"
    assert next_run(SERIES, datetime(2026, 1, 2)).name == "2026-01-02-11"
