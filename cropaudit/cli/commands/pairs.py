import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cropaudit.cli import options as flag
from cropaudit.cli.conclude import conclude
from cropaudit.cli.output import print_json
from cropaudit.errors import StopRun

if TYPE_CHECKING:
    from cropaudit.byhand.score import Account
    from cropaudit.result import AuditResult

_LISTED, _LONG_DAYS = 30, 31
_NOT_BY_HAND = (
    "croppers",
    "judge",
    "robustness",
    "temperature",
    "workers",
    "timeout",
    "device",
    "scheduler",
    "shortcuts",
    "photos",
)


@flag.takes_settings(but=_NOT_BY_HAND)
def export(
    given: flag.Given,
    audit_file: flag.AuditFile = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The export's folder [default: under pairs/].")
    ] = None,
    platform: Annotated[str, typer.Option(metavar="NAME", help="What the report calls it.")] = "the platform",
    per_day: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="Pairs of faces whose canvases share a day.")
    ] = 5,
    mark: Annotated[
        bool, typer.Option(help="Add a faint pattern, so that screenshots can have any name.")
    ] = True,
    as_json: flag.Json = False,
) -> None:
    """Write canvases to post, a schedule and a sheet to fill in. The default protocol is pairs."""
    from cropaudit.byhand.export import SCHEDULE, export_pairs, score_command
    from cropaudit.byhand.key import CANVASES, RUN, SHEET
    from cropaudit.design.audit_file import load_audit
    from cropaudit.phrases import count
    from cropaudit.runs.record import design, read_record

    # The thousands of pictures of `standard` are too many to post, so it has to be asked for.
    audit = load_audit(audit_file, given, {"protocol": "pairs"})
    if (out := out or audit.options.out) and (out / RUN / "run.json").exists():
        audit = audit.carrying_on(design(read_record(out / RUN).settings))
    try:
        made = export_pairs(audit.settings, out, platform, per_day, mark, audit.options.allow_posting)
    except KeyboardInterrupt:
        raise StopRun("Interrupted. The same command writes the rest.") from None
    folder, total, days = made.folder, len(made.key.postings), made.key.postings[-1].day
    if as_json:
        paths = {"canvases": CANVASES, "sheet": SHEET, "schedule": SCHEDULE, "run": RUN}
        named = {key: str(folder / name) for key, name in paths.items()}
        print_json({"format": 1, "folder": str(folder), **named, "posts": total, "days": days, "mark": mark})
        return
    print(
        f"{count(total, 'canvas', 'canvases')} to post over {count(days, 'day')} are in {folder / CANVASES}."
    )
    if days > _LONG_DAYS:
        print("For less posting, export again with --budget N; for fewer days, with a higher --per-day.")
    if mark:
        print("Each carries a faint pattern by which its screenshot is known; --no-mark leaves it out.")
    print(f"Read {folder / SCHEDULE}, post, and then run: {score_command(made)}")


@flag.takes_settings("photos")
def score(
    given: flag.Given,
    folder: Annotated[Path, typer.Argument(metavar="EXPORT", help="The folder that `pairs export` made.")],
    sources: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[SHEET|FOLDER|IMAGE]...", help="[default: the export's sheet.csv and screenshots/]"
        ),
    ] = None,
    as_json: flag.Json = False,
) -> None:
    """Score a filled sheet or screenshots, and write the report. Repeat it as more come in."""
    from cropaudit.byhand.key import Export
    from cropaudit.byhand.score import ACCOUNT, score_export

    def work() -> "AuditResult":
        made = Export(folder)
        result, account = score_export(made, sources or (), given.get("photos"))
        _print_account(account, made.run.folder / ACCOUNT)
        return result

    conclude(work, as_json)


def _print_account(account: "Account", path: Path) -> None:
    def section(title: str, lines: Sequence[str]) -> list[str]:
        more = [f"  and {len(lines) - _LISTED:,} more, listed in {path}"] * (len(lines) > _LISTED)
        return (
            [f"{title} ({len(lines):,}):", *(f"  {line}" for line in lines[:_LISTED]), *more] if lines else []
        )

    lines = [
        f"Scored {account.scored:,} of {account.scored + len(account.missing) + account.spared:,} canvases."
    ]
    lines += [f"The audit is decided, so the other {account.spared:,} need not be posted."] * bool(
        account.spared
    )
    lines += section("To check", account.remarks)
    lines += section("Not matched", [f"{each.file}: {each.reason}" for each in account.unmatched])
    if any(each.shows_face is not None for each in account.unmatched):
        lines.append("  To place one, name it after its canvas, or write its name in that row of the sheet.")
    lines += section("Still missing", [f"{each.file} (day {each.day})" for each in account.missing])
    print("\n".join(lines), file=sys.stderr)


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Post canvases by hand, then score the previews.")
    group.command()(export)
    group.command()(score)
    app.add_typer(group, name="pairs")
