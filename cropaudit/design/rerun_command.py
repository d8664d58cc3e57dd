"""Write settings back as the command that repeats a run."""

from pathlib import Path
from typing import Any

from cropaudit.design.audit_file import load_audit, protocol_names
from cropaudit.design.settings import FLAGS, Settings
from cropaudit.phrases import command_line
from cropaudit.scrubbing import from_here, shareable


def flat(settings: Settings) -> dict[str, Any]:
    """The settings as plain values, with the canvas's among the rest."""
    values = settings.model_dump(mode="json")
    canvas = values.pop("canvas")
    return {**values, **canvas, "backdrops": settings.backdrops and settings.backdrops.given}


def command_for(settings: Settings) -> str:
    # A protocol file of the user's own is spelt out, since the reader does not have it.
    protocol = settings.protocol if settings.protocol in protocol_names() else None
    protocol = protocol or (None if settings.scenes or settings.edits else "pairs")
    base = {"protocol": protocol or "pairs", "by": settings.by, "library": settings.library}
    usual = flat(load_audit(given=base).settings)
    always = ("faces" if settings.library is None else "library", "protocol", "seed", "by")
    words = ["cropaudit", "run"]
    for key, value in (flat(settings) | {"protocol": protocol}).items():
        if value is None or (value == usual[key] and key not in always):
            continue
        flag = FLAGS[key][0].names[0]
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            for item in value if isinstance(value, list) else [value]:
                words += [
                    f"--{flag}",
                    from_here(item) if Path(str(item)).is_absolute() else shareable(str(item)),
                ]
    return command_line(*words)
