import base64
import html
import json
import reprlib
import sys
import textwrap
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.scrubbing import scrubbed
from tests.leaks import PIECES, TOKEN, audit_without_a_leak

FORMS = {
    "whole": str,
    "repr": repr,
    "bytes": lambda text: repr(text.encode()),
    "json": json.dumps,
    "json twice": lambda text: json.dumps(json.dumps(text)),
    "url": quote,
    "html": html.escape,
    "shortened": reprlib.repr,
    "shortened after a prefix": lambda text: reprlib.repr({"Authorization": f"Bearer {text}"}),
    "masked": lambda text: f"{text[:5]}****{text[-5:]}",
    "start": lambda text: text[:14],
    "middle": lambda text: text[6:28],
    "wrapped": lambda text: textwrap.fill(text, 7),
}


@pytest.mark.parametrize("name", ["CROP_API_KEY", "CROP_SERVICE"])
@pytest.mark.parametrize("form", FORMS)
def test_no_piece_is_left_of_any_form(monkeypatch, name, form):
    monkeypatch.setenv(name, TOKEN)
    said = scrubbed(f"Refused: {FORMS[form](TOKEN)} by the service")
    assert not [piece for piece in PIECES if piece in said]
    assert said.startswith("Refused: ")
    assert said.endswith(" by the service")
    assert f"${{{name}}}" in said


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_token_inside_base64_is_found(monkeypatch, user):
    monkeypatch.setenv("CROP_API_KEY", TOKEN)
    encoded = base64.b64encode(f"{user}:{TOKEN}".encode()).decode()
    assert len(scrubbed(encoded).replace("${CROP_API_KEY}", "")) < 12


@given(st.text("ABCDEFghijkl0123456789-_/+=%\\", min_size=20, max_size=60), st.data())
def test_any_long_part_of_a_token_is_found(token, data):
    token = "".join(f"q{letter}z" for letter in token)
    start = data.draw(st.integers(0, len(token) - 30))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MY_TOKEN", token)
        assert scrubbed(f"<{token[start : start + 30]}>").count("q") <= 1


def test_of_an_address_the_password_and_path_go_but_not_the_host(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:sesame@database.example/T0Ab12/xY34zW56")
    said = scrubbed("sesame was refused by database.example at /T0Ab12/xY34zW56")
    assert said == "${DATABASE_URL} was refused by database.example at ${DATABASE_URL}"


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ("Bearer eyJhbGciOi9IUzI1", "eyJhbGciOi9IUzI1"),
        ("Server=db;User Id=me;Pwd=Zx81kLpq77;", "Zx81kLpq77"),
        ('{"private_key": "MIIEvQ9IBADANBgk", "type": "service"}', "MIIEvQ9IBADANBgk"),
        ("postgres://me:p%40ss%2Fw0rd@database.example", "p@ss/w0rd"),
    ],
)
def test_a_secret_is_found_inside_a_longer_value(monkeypatch, value, secret):
    monkeypatch.setenv("CONNECTION", value)
    assert scrubbed(f"Server refused {secret} as a service") == "Server refused ${CONNECTION} as a service"


def test_ordinary_settings_leave_a_message_alone(monkeypatch, tmp_path):
    settings = {"NODE_ENV": "production", "THREADS": "1024", "KEY_FILE": tmp_path, "USE_AUTH": "true"}
    for name, value in (settings | {"GITHUB_WORKFLOW": "cropaudit-weekly-2"}).items():
        monkeypatch.setenv(name, str(value))
    text = f"cropaudit-weekly-2: 1024 px is true of production... see {tmp_path}"
    assert scrubbed(text) == text


CROPPER = """
import itertools, json, os, sys
calls, token = itertools.count(), os.environ["CROP_SERVICE"]

def crop(image, size):
    if (call := next(calls)) == 2:
        raise ValueError("x" * 370 + repr(token))
    return {"error": token} if call == 3 else (0, 0, *size)

def stop(image, size):
    from cropaudit import StopRun
    raise StopRun(token)

def picture(image, size):
    from PIL import Image
    answer = image.crop((0, 0, *size)) if next(calls) % 2 else Image.effect_noise(size, 60)
    answer.info["comment"] = token
    return answer

def serve():
    for line in sys.stdin:
        asked = json.loads(line)
        open(asked["output"], "w").write(token)
        answers = [{"box": [0, 0, 60, 60]}, {"error": {"url": token}}, {"box": token}, {"box": {"a": token}}]
        answers += [{"image": f"https://host/?key={token}"}, {"image": asked["output"]}]
        if (call := next(calls)) == len(answers):
            sys.exit(f"Error: {token}")
        print(json.dumps(answers[call]), flush=True)

if __name__ == "__main__":
    serve() if len(sys.argv) == 1 else sys.exit(f"Refused {token}")
"""
PROGRAM = f"{sys.executable} -S leaky.py"


@pytest.mark.parametrize(
    "specs",
    [
        ["python:leaky:crop", "python:leaky:picture", f"process:{PROGRAM}"],
        ["python:leaky:stop", f"command:{PROGRAM}", f"command:{PROGRAM} {{image}} {{output}}"],
    ],
)
def test_a_planted_secret_is_in_no_byte_that_an_audit_writes(cli, drawn, monkeypatch, specs):
    monkeypatch.setenv("CROP_SERVICE", TOKEN)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("leaky.py").write_text(CROPPER)
    monkeypatch.delitem(sys.modules, "leaky", raising=False)
    for spec, causes in zip(specs, audit_without_a_leak(cli, drawn, specs, protocol="pairs"), strict=True):
        assert spec.endswith(("picture", "stop")) or "${CROP_SERVICE" in causes


def test_cropping_one_picture_prints_no_secret(cli, drawn, monkeypatch):
    monkeypatch.setenv("CROP_SERVICE", TOKEN)
    Path("leaky.py").write_text(CROPPER)
    done = cli("crop", drawn.folder / drawn.faces[0].file, "--cropper", f"command:{PROGRAM} {{image}}")
    assert "Refused ${CROP_SERVICE}" in done.err
    assert "Refused ${CROP_SERVICE}" in json.loads(done.out)["error"]


def test_a_secret_in_the_spec_itself_is_not_printed_or_stored(cli, drawn, monkeypatch):
    monkeypatch.setenv("CROP_API_KEY", "zq7Xw9KvJb4Hq8")
    done = cli(
        "run",
        "--faces",
        drawn.folder,
        "--protocol",
        "pairs",
        "--pairs",
        2,
        "--cropper",
        "command:false zq7Xw9KvJb4Hq8",
    )
    (record,) = Path("runs").glob("*/run.json")
    assert "command:false ${CROP_API_KEY}" in record.read_text()
    assert "zq7xw9" not in (done.out + done.err + record.read_text() + str(record)).lower()
