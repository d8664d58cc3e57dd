from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from cropaudit.cli import options as flag
from cropaudit.cli.conclude import conclude
from cropaudit.errors import InputError

if TYPE_CHECKING:
    from cropaudit.result import AuditResult


@flag.takes_settings()
def run(
    given: flag.Given,
    context: typer.Context,
    audit_file: flag.AuditFile = None,
    as_json: flag.Json = False,
) -> None:
    """Run an audit, or resume the one in --out."""
    croppers = given.get("croppers")
    # `--cropper a b` reads as well as `--cropper a --cropper b`; the parser leaves b over.
    spare = [*([str(audit_file)] if audit_file else []), *context.args]
    files = [word for word in spare if not croppers or _is_audit_file(word)]
    if len(files) > 1:
        raise typer.BadParameter(f"Give one audit file, not {len(files)}: {', '.join(files)}.")
    if croppers:
        given["croppers"] = [*croppers, *(word for word in spare if word not in files)]
    conclude(lambda: _audit(Path(files[0]) if files else None, given), as_json)


def _is_audit_file(word: str) -> bool:
    from cropaudit.config import read_toml

    # A recipe is TOML too, and says what `kind` it is or which recipe it `extends`.
    return (
        word.lower().endswith(".toml")
        and " " not in word.partition(":")[2]
        and not {"kind", "extends"} & read_toml(Path(word)).keys()
    )


def _audit(audit_file: Path | None, given: dict[str, Any]) -> "AuditResult":
    from cropaudit.design.audit_file import load_audit
    from cropaudit.run_audit import run_audit
    from cropaudit.runs.record import read_record
    from cropaudit.scrubbing import HIDDEN, restored

    if not audit_file and "croppers" not in given and "out" in given and (given["out"] / "run.json").exists():
        record = read_record(given["out"])
        # Every setting is spelt out, so no protocol has anything to add.
        stored = record.settings.model_dump(mode="json") | {"protocol": "pairs"}
        stored["croppers"] = list(map(restored, stored["croppers"]))
        if any(HIDDEN in spec for spec in stored["croppers"]):
            raise InputError("This run's spec held a secret, which was not stored. Repeat its whole command.")
        if record.survey:
            stored["protocol"] = record.settings.protocol
        else:
            stored["faces"] = record.faces.folder or record.faces.info.name
        given = stored | given
    return run_audit(load_audit(audit_file, given))


def register(app: typer.Typer) -> None:
    app.command(context_settings={"allow_extra_args": True})(run)
