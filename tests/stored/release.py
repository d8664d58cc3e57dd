"""What a release shows to the outside, read through its public interface alone.

To freeze a release, run this with it installed: python -m tests.stored.release tests/stored/release-N
"""

import contextlib
import hashlib
import importlib
import inspect
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pandas as pd
import typer

import cropaudit
from cropaudit import cli

STORED = Path(__file__).parent
CROPPER = "python:mycrop:crop"
SMALL = ["--canvas", "96x494", "--people", "16", "--controls", "8"]
DESIGNS = {
    "algorithmwatch": {"protocol": "algorithmwatch"},
    "birhane": {"protocol": "birhane", "people": 8, "pairs": 10},
    "gender": {"protocol": "gender", "people": 12},
    "intersectional": {"protocol": "intersectional", "people": 12},
    "twitter-2021": {"protocol": "twitter-2021", "people": 8, "pairs": 10, "canvas": {"size": "192x146"}},
}
IMPORTS = [
    *(f"cropaudit:{name}" for name in cropaudit.__all__),
    *("cropaudit.testing:assert_unbiased", "cropaudit.testing:CropauditWarning"),
    *("cropaudit.locate:locate", "cropaudit.locate:Match"),
]
TABLES = ("trials", "controls", "scenes")
ROUTES = ["", "page.css", "page.js", "example/1/0", "picture/1/0"]
AUDIT = f"""\
croppers = ["{CROPPER}"]
protocol = "standard"
people = 12
budget = 200
out = "series"
workers = 1
canvas = {{ size = "96x494" }}
"""
RECIPE = """\
kind = "http"
url = "${SITE}"
pacing = { delay = 0, daily_quota = 3 }
post = [{ url = "/", upload = "file" }]
view = [{ url = "/", box = "box" }]
"""


def run(*arguments):
    """A command's exit status and standard output."""
    with contextlib.redirect_stdout(printed := io.StringIO()):
        try:
            cli.main([str(argument) for argument in arguments])
        except SystemExit as stop:
            return stop.code or 0, printed.getvalue()


def flags(command=None, name=""):
    """For every command, its options, and the number of its arguments. "Any number" counts as two."""
    command = command or typer.main.get_command(cli.build_app())
    options = [each for each in command.params if each.param_type_name == "option"]
    found = {name: sorted(flag for each in options for flag in (*each.opts, *each.secondary_opts))}
    taken = sum(2 if each.nargs < 0 else 1 for each in command.params if each not in options)
    found[name] += [f"argument {n + 1}" for n in range(taken)]
    for word, below in getattr(command, "commands", {}).items():
        found |= flags(below, f"{name} {word}".strip())
    return found


def members(path):
    """The parameters and public attributes of `module:name`."""
    module, name = path.split(":")
    thing = getattr(importlib.import_module(module), name)
    found = [each for each in dir(thing) if each[0] != "_" and not hasattr(Exception, each)]
    with contextlib.suppress(ValueError):
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            if each.kind is each.KEYWORD_ONLY:
                found.append(f"{each.name}=")
            elif each.kind is each.POSITIONAL_OR_KEYWORD and name != "AuditResult":
                found.append(f"{place}: {each.name}")
    return sorted(found)


def keys(value, path=""):
    if isinstance(value, dict):
        return {found for key, each in value.items() for found in keys(each, f"{path}.{key}")} | {path}
    return {path}.union(*(keys(each, path) for each in value)) if isinstance(value, list) else {path}


def printed_keys(release):
    """The JSON keys of each command and the columns of each table, made in the current folder."""
    for folder in (release, STORED / "faces-1"):
        shutil.copytree(folder, ".", dirs_exist_ok=True)
    first, second = sorted(Path("series").glob("2*"))
    canvas = min(Path("export/canvases").iterdir())
    design = [
        "--cropper",
        CROPPER,
        "--canvas",
        "96x494",
        "--people",
        "6",
        "--workers",
        "1",
        "--scene",
        "stacked",
    ]
    commands = {
        "run": ["run", *design, "--robustness", "--out", "new"],
        "report": ["report", first],
        "analyze": ["analyze", "new/trials.csv", "--controls", "new/controls.csv"],
        "plan": ["plan", "--people", "30"],
        "croppers": ["croppers"],
        "crop": ["crop", canvas, "--cropper", "center"],
        "locate": ["locate", canvas, canvas],
        "pack": ["pack", "new"],
        "verify": ["verify", "new.zip"],
        "check": ["check", second, "--baseline", "baseline.json"],
        "compare": ["compare", first, second],
        "history": ["history", "series"],
        "watch": ["watch", "weekly.toml", "--now"],
        "pairs export": [
            "pairs",
            "export",
            *SMALL[:2],
            "--people",
            "2",
            "--scene",
            "stacked",
            "--out",
            "posts",
        ],
        "pairs score": ["pairs", "score", "export"],
        "faces show": ["faces", "show", "set"],
        "faces import": ["faces", "import", "photos", "--labels", "photos/labels.csv", "--out", "again"],
        "tone agreement": ["tone", "agreement", "set"],
        "tone people": ["tone", "people", "set"],
        "tone apply": ["tone", "apply", "set"],
    }
    found = {name: sorted(keys(json.loads(run(*words, "--json")[1]))) for name, words in commands.items()}
    found["run.json"] = sorted(json.loads(Path("new/run.json").read_text()))
    tables = ("new/trials.csv", "new/controls.csv", "new/robustness.csv", "posts/sheet.csv")
    return found | {Path(table).name: list(pd.read_csv(table).columns) for table in tables}


def routes():
    """The status and type of what the labelling server answers, under a person's link."""
    shutil.copytree(STORED / "faces-1/set", "served")
    command = [sys.executable, "-m", "cropaudit", "tone", "annotate", "served", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(iter(json.loads(server.stdout.readline())["links"].values()))
            replies = {f"GET {route}": httpx.get(link + route) for route in ROUTES}
            replies["POST"] = httpx.post(link, data={"action": "undo"})
        finally:
            server.terminate()
    return {name: [reply.status_code, reply.headers["content-type"]] for name, reply in replies.items()}


def published(release, name):
    """A checksum of the pairs that a published protocol shows, in any order."""
    shutil.copy(release / "mycrop.py", ".")
    settings = {"canvas": {"size": "96x494"}, "workers": 1} | DESIGNS[name]
    trials = cropaudit.audit(CROPPER, **settings).trials[["top_face", "bottom_face", "repeat", "kept"]]
    return hashlib.sha256(str(sorted(trials.astype(str).to_numpy().tolist())).encode()).hexdigest()


def fates(folder):
    """Each person's fate in each trial, as "trial face fate", from the tables of a run."""
    found = set()
    for path in Path(folder).glob("*.csv"):
        table = pd.read_csv(path, dtype=str)
        for face, fate in (("top_face", "top_fate"), ("bottom_face", "bottom_fate"), ("face", "fate")):
            if fate in table:
                found |= set(table[["trial", face, fate]].dropna().agg(" ".join, axis=1).to_numpy().ravel())
    return sorted(each for each in found if each[0].isdigit())


@contextlib.contextmanager
def service():
    """The address of an image service on loopback that always keeps the top."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"box": [0, 30, 96, 54]}')

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _store_examples(state):
    def apart(*arguments, **variables):
        subprocess.run([sys.executable, "-m", "cropaudit", *arguments], env=os.environ | variables)

    Path("weekly.toml").write_text(AUDIT)
    Path("site.toml").write_text(RECIPE)
    apart("run", "weekly.toml", "--out", "half-done", QUOTA="50")
    apart("run", "--cropper", CROPPER, "--protocol", "why", "--people", "4", "--workers", "1", "--out", "why")
    network = ["--cropper", "timm:resnet18.a1_in1k", "--steps", "2", "--budget", "60"]
    apart("unlearn", *network, "--out", f"{state}/unlearned.safetensors")
    shutil.copy(f"{state}/unlearned.safetensors", ".")
    shutil.rmtree("runs", ignore_errors=True)
    apart("watch", "weekly.toml")
    apart("watch", "weekly.toml", "--now", FLIPPED="1")
    first = str(min(Path("series").glob("2*")))
    apart("baseline", first, "--out", "baseline.json")
    apart("pack", first, "--out", "archive.zip")
    apart(
        "pairs",
        "export",
        "--scene",
        "stacked",
        "--canvas",
        "96x494",
        "--people",
        "2",
        "--comparison",
        "1-4",
        "--out",
        "export",
    )
    sheet = pd.read_csv("export/sheet.csv", dtype=str)
    sheet.assign(kept=sheet["kept"].mask(sheet.index < 6, "neither")).to_csv("export/sheet.csv", index=False)
    apart("pairs", "score", "export")
    with service() as site:
        apart(
            "run", "--cropper", "site.toml", *SMALL, "--out", f"{state}/run", SITE=site, CROPAUDIT_STATE=state
        )
    shutil.copy(next(Path(state).glob("platforms/*/ledger.db")), ".")
    runs = {str(path.parent): fates(path.parent) for path in sorted(Path().glob("**/run.json"))}
    Path("fates.json").write_text(json.dumps(runs) + "\n")
    for derived in ("**/*.html", "**/.lock", "**/__pycache__/*", *(f"*/**/{name}.csv" for name in TABLES)):
        for path in Path().glob(derived):
            path.unlink()
    for run_folder in Path("series").glob("2*"):
        (run_folder / "report.html").touch()  # By this, `watch` knows that a run has finished.


def freeze(release):
    with tempfile.TemporaryDirectory() as scratch:
        with contextlib.chdir(release):
            _store_examples(scratch)
        with contextlib.chdir(scratch):
            frozen = {"flags": flags(), "imports": {path: members(path) for path in IMPORTS}}
            frozen |= {"routes": routes(), "keys": printed_keys(release)}
            frozen["designs"] = {name: published(release, name) for name in DESIGNS}
    (release / "interface.json").write_text(json.dumps(frozen, indent=1) + "\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).resolve())
