import json
import pickle
import re
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cropaudit.config import Model
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.base import TrialFailed
from cropaudit.errors import InputError
from cropaudit.platforms import recipe as recipe_keys
from cropaudit.platforms.loading import read_recipe
from cropaudit.platforms.replies import box_in, retry_after
from cropaudit.platforms.templates import Secrets


@pytest.mark.parametrize(
    ("kind", "lines", "said"),
    [
        ("http", "format = 2", "newer than this cropaudit"),
        ("http", 'kind = "ftp"', 'kind = "browser" or kind = "http"'),
        ("http", "pacing = { dealy = 1 }", "Did you mean 'delay'"),
        ("http", "pacing = { daily_quota = 0 }", "pacing.daily_quota"),
        ("http", 'view = [{ url = "/{widht}", image = true }]', "view 1: Unknown value 'widht'. Did you"),
        ("http", 'view = [{ url = "/" }]', "image = true"),
        ("http", 'view = [{ url = "/", box = "a[" }]', "not a JMESPath"),
        ("http", 'view = [{ url = "/", image = true, raw = true }]', "exactly once"),
        ("http", 'post = [{ url = "/", raw = true, upload = "f" }]', "one body"),
        ("http", 'post = [{ url = "/", raw = true, save = { name = "n" } }]', "name is built in"),
        ("http", 'url = "example.org"', "not a web address"),
        ("http", 'folder = "nowhere"\npost = []\nclean_up = []\nview = [{url="/", image=true}]', "not exist"),
        ("browser", 'view = [{ open = "/", click = "a" }]', "exactly one of"),
        ("browser", 'view = [{ open = "/" }]', "must capture"),
        ("browser", 'view = [{ fill = "a" }, { capture = "a" }]', "fill and text go together"),
        ("browser", 'post = [{ open = "/" }, { upload = "a", save = { id = "id" } }]', "add reply"),
        ("browser", 'browser = { size = "big" }', "WIDTHxHEIGHT"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause_before_a_run_is_made(cli, site, recipe, kind, lines, said):
    done = cli("run", "--cropper", recipe(kind, lines), "--out", "run")
    assert done.status == 2
    assert said in done.err
    assert not Path("run").exists()
    assert not site.seen


def test_a_recipe_cannot_extend_itself():
    Path("a.toml").write_text('extends = "b.toml"')
    Path("b.toml").write_text('extends = "a.toml"')
    with pytest.raises(InputError, match="extends itself"):
        read_recipe(Path("a.toml"))


def test_every_missing_variable_is_named_at_once(cli, monkeypatch):
    for name in ("ACCOUNT_ID", "API_TOKEN", "ACCOUNT_HASH"):
        monkeypatch.delenv(f"CLOUDFLARE_{name}", raising=False)
    with pytest.raises(
        InputError, match="CLOUDFLARE_ACCOUNT_ID, CLOUDFLARE_API_TOKEN, CLOUDFLARE_ACCOUNT_HASH"
    ):
        resolve("cloudflare-images")


def test_the_version_follows_the_steps_but_not_the_pacing_or_the_variables(site, recipe, monkeypatch):
    before = resolve(recipe("http")).info.version
    monkeypatch.setenv("SITE", f"{site.url}/moved")
    assert (
        resolve(recipe("http", "pacing.delay = 9\nlimits.timeout = 1\nclean_up = []")).info.version == before
    )
    assert resolve(recipe("http", 'view = [{ url = "/other", image = true }]')).info.version != before


def test_the_hosted_recipes_keep_their_released_versions_so_that_runs_resume():
    released = {
        "cloudflare-images": "b8b33e7f9288",
        "cloudinary": "ca8eaeafe08a",
        "google-crop-hints": "33c85bf6ce3b",
    }
    assert {name: resolve(name, checked=False).info.version for name in released} == released


def test_the_defaults_are_gentle():
    Path("a.toml").write_text(
        'kind = "browser"\nurl = "x"\npost = [{open = "/"}, {upload = "a"}]\nview = [{capture = "a"}]'
    )
    assert dict(read_recipe(Path("a.toml")).pacing) == {"delay": 60, "daily_quota": 30, "concurrency": 1}


def test_the_list_marks_what_was_never_run_live(cli):
    rows = {row["name"]: row["description"] for row in json.loads(cli("croppers", "--json").out)}
    marked = {name for name, text in rows.items() if "never run against the live service" in text}
    assert marked == {"cloudinary", "imgix", "cloudflare-images", "google-crop-hints"}
    assert {"wagtail", "thumbor"} < set(rows)


def test_no_secret_is_pickled_for_a_worker(site, recipe, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2-key")
    cropper = resolve(recipe("http", 'view = [{ url = "/?k=${KEY}", image = true }]'))
    assert b"hunter2" not in pickle.dumps(cropper)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\n"), max_size=20))
def test_a_secret_is_hidden_however_it_is_spelt(middle):
    secret = f"s3cr{middle}3t"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KEY", secret)
        (secrets := Secrets()).read("KEY")
    for spelt in (secret, quote_plus(secret), json.dumps(secret)[1:-1]):
        assert secrets.hide(f"bad key <{spelt}>") == "bad key <${KEY}>"


def test_a_saved_value_is_not_read_as_a_template(monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    assert Secrets().fill("/{id}", lambda name: "${KEY}") == "/${KEY}"


@pytest.mark.parametrize(
    "found",
    [
        [0, 5, 30, 20],
        {"x": 0, "y": 5, "w": 30, "h": 20},
        {"type": "crop", "left": 0, "top": 5, "right": 30, "bottom": 25},
        [{"y": 5}, {"x": 30, "y": 5}, {"x": 30, "y": 25}, {"y": 25}],
    ],
)
def test_each_form_of_box_is_read(found):
    assert box_in(found, (30, 100)) == (0, 5, 30, 20)


@pytest.mark.parametrize("found", [[], "box", [{"x": "a"}, {}], [0, 0, 30, 500], [0.1, 0.2, 0.5, 0.5], [{}]])
def test_nonsense_is_not_read_as_a_box(found):
    with pytest.raises(TrialFailed):
        box_in(found, (30, 100))


def test_retry_after_is_seconds_or_a_date(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 784111777 - 90)  # The example date of RFC 9110, less 90 s.
    for text, seconds in (
        ("120", 120),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 90),
        ("soon", 0),
        ("-5", 0),
        ("", 0),
    ):
        assert retry_after({"retry-after": text}) == seconds


def test_the_manuals_recipes_are_valid():
    manual = (Path(__file__).parents[2] / "docs/platforms.md").read_text()
    kinds = []
    for text in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        Path("example.toml").write_text(text)
        kinds.append(read_recipe(Path("example.toml")).kind)
    assert kinds == ["http", "http"]


def test_the_example_recipes_are_valid_and_name_every_key():
    paths = sorted((Path(__file__).parents[2] / "docs/recipes").glob("*.toml"))
    assert [read_recipe(path).kind for path in paths] == ["browser", "http"]
    words = set(re.findall(r"\w+", " ".join(path.read_text() for path in paths)))
    models = [
        each for each in vars(recipe_keys).values() if isinstance(each, type) and issubclass(each, Model)
    ]
    assert {field.alias or key for each in models for key, field in each.model_fields.items()} <= words
