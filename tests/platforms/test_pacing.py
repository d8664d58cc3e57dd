"""The delay, the quota and crashes, which all rest on the ledger."""

import itertools
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from flask import request

from cropaudit.cropper_specs import resolve
from cropaudit.errors import InputError, StopRun
from cropaudit.platforms import ledger


def stored():
    with closing(sqlite3.connect("run/trials.db")) as db:
        return db.execute("SELECT count(crop_left), (SELECT count(*) FROM trials) FROM results").fetchone()


def test_the_quota_stops_with_status_3_and_survives_restarts(cli, site, recipe, small_audit):
    command = ("run", "--cropper", recipe("http", "pacing = { daily_quota = 7, concurrency = 2 }"))
    for _ in range(2):
        done = cli(*command, *small_audit, "--workers", 2)
        assert done.status == 3
        assert "daily quota of 7 uploads is used up. The same command resumes after 20" in done.err
        assert len(site.names) == stored()[0] == 7

    assert cli("run", "--cropper", recipe("http"), *small_audit).status == 0
    assert len(site.names) == len(site.deleted) == 18
    assert stored() == (18, 18)
    trials = pd.read_csv("run/trials.csv")
    assert set(trials["kept"]) == {"top"}
    assert trials["time"].notna().all()
    assert all((Path("run") / name).is_file() for name in trials["evidence"])
    assert "more than once" not in Path("run/report.html").read_text()


def test_the_quota_is_shared_by_a_host_and_returns_after_a_day(site, recipe, opened, trial, monkeypatch):
    started = time.time()
    opened(recipe("http", 'name = "one"')).crop_trial(trial())
    other = opened(recipe("http", 'name = "other"\npacing.daily_quota = 1'))
    with pytest.raises(StopRun) as stop:
        other.crop_trial(trial())
    assert any(ledger.moment(when + ledger.DAY) in str(stop.value) for when in (started, site.seen[0]["at"]))
    now = time.time
    monkeypatch.setattr("time.time", lambda: now() + ledger.DAY)
    other.crop_trial(trial())
    assert len(site.names) == 2


def test_a_repeated_upload_counts_towards_the_quota(site, recipe, opened, trial):
    site.faults["/upload"] = [("", 500)] * 5
    with pytest.raises(StopRun, match="quota of 2"):
        opened(recipe("http", "pacing.daily_quota = 2")).crop_trial(trial())
    assert len(site.asked("/upload")) == 2


def in_threads(path, trials):
    def work(trial):
        with closing(resolve(path)) as cropper:
            cropper.open()
            cropper.crop_trial(trial)

    threads = [threading.Thread(target=work, args=(each,)) for each in trials]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def test_the_delay_holds_across_separate_croppers(site, recipe, trial):
    started = time.time()
    in_threads(recipe("http", "pacing = { delay = 0.7, concurrency = 3 }"), [trial() for _ in range(3)])
    arrived = [each["at"] - started for each in site.asked("/upload")]
    assert len(arrived) == 3
    assert all(seconds >= 0.7 * number for number, seconds in enumerate(arrived))


def test_concurrency_is_bounded_across_separate_croppers(site, recipe, trial):
    site.faults["/upload"] = [lambda: time.sleep(0.3)] * 5
    in_threads(recipe("http", "pacing.concurrency = 2"), [trial() for _ in range(5)])
    changes = [(each["path"] == "/upload") - each["path"].startswith("/delete") for each in site.seen]
    assert len(site.deleted) == 5
    assert max(itertools.accumulate(changes)) <= 2


def test_a_clock_put_back_does_not_hang_the_run(site, recipe, opened, trial, monkeypatch):
    service, now = opened(recipe("http")), time.time
    service.crop_trial(trial())
    monkeypatch.setattr("time.time", lambda: now() - ledger.DAY)
    service.crop_trial(trial())
    assert len(site.names) == 2


@pytest.mark.parametrize(
    ("path", "posted_again"), [("/upload", True), ("/crop/8", False), ("/delete/8", False)]
)
def test_a_run_killed_halfway_loses_nothing_and_posts_nothing_twice_unnoticed(
    cli, site, recipe, small_audit, path, posted_again
):
    command = ["run", "--cropper", recipe("http"), *small_audit]
    killed = threading.Event()

    def kill():
        if path == "/upload":
            site.keep(request.files["file"].read(), request.files["file"].filename)
        process.kill()
        killed.wait()
        return "", 404

    site.faults[path] = [None] * 8 * (path == "/upload") + [kill]
    process = subprocess.Popen([sys.executable, "-m", "cropaudit", *command])
    assert process.wait() < 0
    assert stored()[0] == 8

    done = cli(*command)
    killed.set()
    assert done.status == 0
    assert stored() == (18, 18)
    assert len(set(site.names)) == 18 + posted_again
    assert len(site.deleted) == 18
    report = Path("run/report.html").read_text()
    assert (f"{site.names[8]} may have been posted" in done.err) == posted_again
    assert ("1 trial had to be sent to the platform more than once" in report) == posted_again
    assert (Path(site.names[8]).stem in report) == posted_again


def test_the_state_is_private_and_keeps_no_face(site, recipe, opened, trial):
    service = opened(recipe("http"))
    service.crop_trial(trial())
    service.close()
    assert stat.S_IMODE(service.folder.stat().st_mode) == 0o700
    assert [(entry.picture, entry.saved) for entry in service.ledger.entries("*")] == [(None, {})]


def test_a_newer_or_damaged_ledger_is_not_taken_for_an_empty_one(site, recipe):
    path = resolve(recipe("http")).folder / "ledger.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="newer"):
        resolve(recipe("http"))
    path.write_text("damaged" * 100)
    with pytest.raises(StopRun, match="counts uploads"):
        resolve(recipe("http"))
