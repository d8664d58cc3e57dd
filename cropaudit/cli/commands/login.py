from typing import Annotated

import typer

from cropaudit import progress
from cropaudit.errors import InputError


def login(
    spec: Annotated[
        str, typer.Argument(metavar="RECIPE", help="A recipe's file or name, or python:M:CLASS.")
    ],
    wait: Annotated[float, typer.Option(metavar="SECONDS", min=1, help="How long you may take.")] = 600,
    forget: Annotated[bool, typer.Option("--forget", help="Delete the saved sign-in instead.")] = False,
) -> None:
    """Sign in to a platform once, by hand."""
    from cropaudit.cropper_specs import resolve
    from cropaudit.platforms.browser import BrowserProbe

    if not isinstance(probe := resolve(spec, checked=False), BrowserProbe):
        raise InputError(
            f"{spec} does not use a browser, so it has no sign-in. A service reads keys from the environment."
        )
    if forget:
        existed = probe.sign_in_file.exists()
        probe.sign_in_file.unlink(missing_ok=True)
        print(f"Deleted {probe.sign_in_file}" if existed else "No sign-in was saved.")
        return
    progress.notice(
        "Sign in, with your own account, in the window that opens; it closes by itself. "
        "Automate a platform only as far as its terms allow."
    )
    print(f"Signed in. The cookies are in {probe.login(wait)}, which only you can read.")


def register(app: typer.Typer) -> None:
    app.command()(login)
