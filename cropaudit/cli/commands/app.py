import signal
import sys
from contextlib import closing
from typing import Annotated

import typer

from cropaudit.cli import options as flag
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.errors import InputError
from cropaudit.progress import notice


def app(
    specs: Annotated[
        list[str] | None,
        typer.Option(
            "--cropper", metavar="SPEC", help="Offer this beside the built-in ones; repeat for more."
        ),
    ] = None,
    only: Annotated[bool, typer.Option("--only", help="Offer no cropper but those of --cropper.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
    as_json: flag.Json = False,
) -> None:
    """Try croppers and run audits from a page on this machine."""
    import threading
    import webbrowser

    from cropaudit.annotate.server import LOOPBACK, listen
    from cropaudit.app.croppers import Croppers
    from cropaudit.app.web_app import App

    if only and not specs:
        raise InputError("--only would leave no cropper. Name one with --cropper, or drop --only.")
    listener = listen(LOOPBACK, port)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # An audit must not outlive its page.
    notice("Looking for croppers…")
    with closing(Croppers()) as croppers:
        with chatter_to_stderr():
            croppers.open(specs or [], built_in=not only)
        with closing(App(croppers, listener.address)) as page:
            if as_json:
                print_json({"format": 1, "url": page.url}, indent=None)
            else:
                print(page.url, flush=True)
            notice("Open that address in a browser on this machine. Stop with Ctrl-C.")
            if browser:  # A browser in the terminal does not return until it is closed.
                threading.Thread(target=webbrowser.open, args=[page.url], daemon=True).start()
            with chatter_to_stderr():
                listener.serve(page.app)


def register(cli: typer.Typer) -> None:
    cli.command()(app)
