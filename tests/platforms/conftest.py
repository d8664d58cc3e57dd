import itertools
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from werkzeug.serving import make_server

from cropaudit.cropper_specs import resolve
from cropaudit.croppers.base import Trial
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from tests.platforms.faulty import Site

RECIPES = {
    "http": """
        kind = "http"
        url = "${SITE}"
        pacing = { delay = 0 }
        limits = { backoff = 0 }
        post = [{ url = "/upload", upload = "file", save = { id = "id" } }]
        view = [{ url = "/crop/{id}", image = true }]
        clean_up = [{ method = "DELETE", url = "/delete/{id}" }]
    """,
    "browser": """
        kind = "browser"
        url = "${SITE}"
        pacing = { delay = 0 }
        limits = { timeout = 90 }
        browser = { settle = 0, size = "700x500" }
        post = [{ open = "/" }, { upload = "#file", reply = "/upload", save = { id = "id" } }]
        view = [{ open = "/post/{id}" }, { capture = ".preview" }]
        clean_up = [{ open = "/delete/{id}" }]
    """,
}


@pytest.fixture
def serve():
    """Start a site on loopback."""
    with ExitStack() as stack:

        def start():
            site = Site()
            server = make_server("127.0.0.1", 0, site.app, threaded=True)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            site.url = f"http://127.0.0.1:{server.port}"
            return site

        yield start


@pytest.fixture
def site(serve, monkeypatch):
    site = serve()
    monkeypatch.setenv("SITE", site.url)
    return site


@pytest.fixture
def recipe(tmp_path):
    """Write the site's recipe of a kind, with some lines over it."""

    def write(kind, lines=""):
        (tmp_path / f"{kind}.toml").write_text(RECIPES[kind])
        (path := tmp_path / "site.toml").write_text(f'extends = "{kind}.toml"\n{lines}')
        return path

    return write


@pytest.fixture
def opened(isolated):
    """Open a cropper. Playwright allows one browser to a thread, so the one before is closed."""
    with ExitStack() as stack:

        def start(spec):
            stack.close()
            cropper = stack.enter_context(closing(resolve(spec)))
            cropper.open()
            return cropper

        yield start


@pytest.fixture(scope="session")
def trial():
    """Make a trial of one person's lightest (0) and darkest (1) twin, on a canvas of half the usual size."""
    twins = load_faces("twins")
    own = [face for face in twins.faces if face.identity == twins.faces[0].identity]
    faces = [choose(own, key=lambda face: face.category) for choose in (min, max)]
    portraits = Portraits(picture_paths(twins, faces), [face.box for face in faces])
    layout = stacks_for(Settings.parse({"canvas": {"size": "292x1500"}, "crop": "292x163"}, "test"))[0]
    numbers = itertools.count()
    return lambda top=0, bottom=1: Trial(f"run-{next(numbers)}", 0, layout, (top, bottom), portraits)


@pytest.fixture
def small_audit():
    """The flags of an audit of 18 trials, controls included."""
    design = "--protocol pairs --comparison 1-4 --gender female --pairs 2 --controls 4 --repeats 1"
    return [*design.split(), "--canvas", "292x1500", "--crop", "292x163", "--out", Path("run").resolve()]
