import typer

from cropaudit.cli import options as flag
from cropaudit.cli.conclude import conclude

# A quarter of the protocol's trials, so that it takes under a minute on two cores.
DEMO = {"faces": "twins", "croppers": ["smartcrop", "vips-attention"], "protocol": "standard", "budget": 1000}


@flag.takes_settings("out")
def demo(given: flag.Given, as_json: flag.Json = False) -> None:
    """Audit two real croppers, with no download."""
    from cropaudit.design.audit_file import load_audit
    from cropaudit.run_audit import run_audit

    conclude(lambda: run_audit(load_audit(given=DEMO | given)), as_json)


def register(app: typer.Typer) -> None:
    app.command()(demo)
