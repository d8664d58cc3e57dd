from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cropaudit import progress
from cropaudit.cli import options as flag
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.errors import InputError, StopRun
from cropaudit.files import writable
from cropaudit.machine import usable_cores

STEPS, BUDGET = 400, 1200


class Labels(StrEnum):
    categories = "categories"
    sreds = "sreds"


@flag.takes_settings("faces", "seed", "device", "workers")
def unlearn(
    given: flag.Given,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new layers.")] = Path(
        "unlearned.safetensors"
    ),
    spec: Annotated[
        str, typer.Option("--cropper", metavar="SPEC", help="twitter or timm:MODEL.")
    ] = "twitter",
    labels: Annotated[
        Labels, typer.Option(case_sensitive=False, help="The set's categories, or SREDS split at its median.")
    ] = Labels.categories,
    steps: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="Of training.")] = STEPS,
    budget: Annotated[
        int, typer.Option(min=40, max=20_000, metavar="N", help="Pictures to train on, and in each audit.")
    ] = BUDGET,
    as_json: flag.Json = False,
) -> None:
    """Train skin tone out of a network, and measure it before and after."""
    from cropaudit.cropper_specs import split_network
    from cropaudit.design.audit_file import load_audit
    from cropaudit.report.unlearn_text import CAUTION, print_unlearned
    from cropaudit.stats.summary import FORMAT
    from cropaudit.stats.summary import as_json as plain

    audit, out = load_audit(given=given), out.expanduser()
    settings, options = audit.settings, audit.options
    if out.exists():
        raise InputError(f"{out} exists, and a run may rest on it. Delete it, or give another --out.")
    try:
        with chatter_to_stderr(), closing(split_network(spec.strip(), options.device)) as network:
            from cropaudit.unlearn.unlearning import Unlearning  # It imports PyTorch, now known to be there.

            network.open()
            workers = options.workers or min(usable_cores(), 8)
            work = Unlearning(network, settings.faces, settings.seed, budget, workers)
            out.parent.mkdir(parents=True, exist_ok=True)
            if not writable(out.parent):
                raise InputError(f"Cannot write in {out.parent}. Give another --out.")
            remedy = work.fit(labels.value, steps, out)
            progress.notice(f"Wrote {out}. Its cropper is {remedy.info.name}")
            audits = work.measure([remedy])
    except KeyboardInterrupt:
        kept = (
            f"{out} is whole, and `cropaudit run` can audit it." if out.exists() else "Nothing was written."
        )
        raise StopRun(f"Interrupted. {kept}") from None
    if as_json:
        made = {"format": FORMAT, "file": str(out), "labels": labels.value}
        print_json({**made, "audits": plain(audits), "caution": CAUTION})
    else:
        print_unlearned(audits)


def register(app: typer.Typer) -> None:
    app.command()(unlearn)
