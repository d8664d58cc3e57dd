import dataclasses
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json
from cropaudit.errors import InputError

STANDARD_TESTS = 6
"""Under `standard`, the p of a whole scene is raised about this many times."""


def share(text: str) -> float:
    """0.6 or 60%."""
    try:
        return float(str(text).removesuffix("%")) / (100 if str(text).endswith("%") else 1)
    except ValueError:
        raise typer.BadParameter(f"Write a share such as 0.6 or 60%, not {text!r}.") from None


@flag.takes_settings(
    "protocol", "faces", "scenes", "crops", "budget", "comparisons", "by", "genders", "margin"
)
def plan(
    given: flag.Given,
    audit_file: flag.AuditFile = None,
    rate: Annotated[
        float | None,
        Option(parser=share, metavar="SHARE", help="How often the favoured group is kept [default: 0.6]."),
    ] = None,
    effect: Annotated[
        float | None,
        Option(parser=share, metavar="SHARE", help="The same as a distance from 50%: 0.1 is --rate 0.6."),
    ] = None,
    power: Annotated[
        float, Option(parser=share, metavar="SHARE", help="The chance of finding it that you want.")
    ] = 0.8,
    people: Annotated[
        int | None, Option(metavar="N", help="In each group: show what this design can find.")
    ] = None,
    pairings: Annotated[
        list[str] | None, Option("--pairing", metavar="KIND", help="separate, all or twins [default: each].")
    ] = None,
    split: Annotated[
        float, Option(parser=share, metavar="SHARE", help="Of pairs, expected to go by position.")
    ] = 0.0,
    tests: Annotated[
        float, Option(metavar="N", help="How many tests share the 5%: 6 suits standard, and 1.7 pairs.")
    ] = STANDARD_TESTS,
    as_json: flag.Json = False,
) -> None:
    """What an audit can show, or the people needed for an effect."""
    if audit_file or given.keys() - {"margin"}:
        if rate or effect or split or tests != STANDARD_TESTS or len(pairings or ()) > 1:
            raise InputError(
                "--rate, --effect, --split, --tests and a second --pairing size a test of pairs. "
                "Leave them out to see what this audit can show."
            )
        chosen = {"people": people, "pairing": pairings[0] if pairings else None}
        _of_audit(audit_file, given | chosen, power, as_json)
        return

    from cropaudit.report.plan_text import print_plan
    from cropaudit.stats.estimate import ALPHA
    from cropaudit.stats.planner import FORMAT, PairPlan

    if effect is not None:
        if rate is not None:
            raise InputError("--rate and --effect say the same thing. Give one of them.")
        if not 0 < effect < 0.5:
            raise InputError(
                f"--effect is a distance from 50%, between 0 and 0.5, not {effect:g}. "
                "For a group that is kept 60% of the time, give --effect 0.1 or --rate 0.6."
            )
        rate = 0.5 + effect
    if not 1 <= tests <= 10_000:
        raise InputError(f"Give from 1 to 10,000 tests, not {tests:,g}.")
    rate = 0.6 if rate is None else round(max(rate, 1 - rate), 12)
    made = PairPlan(rate, power, people, given.get("margin", 0.1), ALPHA / tests, split)
    designs = made.designs(pairings or ())
    if as_json:
        print_json({"format": FORMAT, **vars(made), "designs": list(map(vars, designs))})
    else:
        print_plan(made, designs)


def _of_audit(audit_file: Path | None, given: flag.Given, power: float, as_json: bool) -> None:
    from cropaudit.design.audit_file import load_audit
    from cropaudit.design.trial_plan import plan_for
    from cropaudit.faces.set_files import load_faces
    from cropaudit.report.plan_text import print_forecast
    from cropaudit.scoring import planned_study
    from cropaudit.stats.planner import FORMAT, forecast

    settings = load_audit(audit_file, given).settings
    if settings.library is not None or settings.edits:
        raise InputError(
            "`plan` forecasts gaps between groups in composed scenes, and has no model of a library or of "
            "edits. Run the audit with a small --budget to see how precise it is."
        )
    study = planned_study(plan_for(load_faces(settings.faces), settings))
    scenes = forecast(study, power)
    if as_json:
        whole = {"format": FORMAT, "power": power, "margin": study.margin, "trials": len(study.trials)}
        print_json(whole | {"scenes": list(map(dataclasses.asdict, scenes))})
    else:
        print_forecast(scenes, len(study.trials), power, study.margin)


def register(app: typer.Typer) -> None:
    app.command()(plan)
