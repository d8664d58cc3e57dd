from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from cropaudit.cli import options as flag
from cropaudit.cli.output import print_json

_PROBLEMS_SHOWN = 20


def pack(
    run: flag.RunFolder,
    out: Annotated[Path | None, Option(metavar="FILE", help="The archive [default: RUN.zip].")] = None,
    photos: Annotated[
        bool, Option("--photos/--no-photos", help="Put in your own pictures, and every screenshot.")
    ] = False,
    as_json: flag.Json = False,
) -> None:
    """Pack a run into an archive with checksums, to hand over."""
    from cropaudit.archive.pack import FORMAT, pack_run
    from cropaudit.files import in_or_here

    named = run if run.name not in ("", "..") else run.resolve()
    archive = out or in_or_here(named.parent, f"{named.name}.zip")
    packed = pack_run(run, archive, photos)
    if as_json:
        print_json({"format": FORMAT, "archive": str(archive), **vars(packed)})
        return
    print(f"Packed {packed.files:,} files into {archive}.")
    if packed.own_photos is not None:
        print(
            "Your own pictures are in it. Only those of a library are cleared of any place or date."
            if photos
            else "Your own pictures are left out; --photos adds them."
        )
    if not packed.complete:
        print("Warning: the run is incomplete, and its report says so.")
    print(
        f"SHA-256: {packed.sha256}\nSend or publish that separately, so that the archive can be told genuine."
    )


def verify(
    archive: Annotated[Path, Argument(metavar="ARCHIVE", help="What `cropaudit pack` made.")],
    sha256: Annotated[str | None, Option(metavar="HEX", help="The checksum that its maker gave you.")] = None,
    as_json: flag.Json = False,
) -> None:
    """Check an archive, and make its summary and report again from the raw trials."""
    from cropaudit.archive.verify import verify_archive
    from cropaudit.stats.summary import summary

    found = verify_archive(archive, sha256)
    if as_json:
        facts = {key: getattr(found, key) for key in ("sha256", "files", "problems", "checked", "notes")}
        recomputed = summary(found.findings) if found.findings else None
        print_json({"format": 1, "verified": not found.problems, **facts, "summary": recomputed})
    else:
        if found.problems:
            lines = [f"{archive} does NOT verify.", *found.problems[:_PROBLEMS_SHOWN]]
        else:
            but = "" if "report.html" in found.checked else ", but its report was not checked"
            lines = [
                f"{archive} verifies{but}: {found.files:,} files are intact.",
                f"Made again from the raw trials, and found to agree: {', '.join(found.checked)}.",
            ]
        lines += [*found.notes, *(f"Recomputed: {finding.finding}" for finding in found.findings)]
        for line in [*lines, f"SHA-256: {found.sha256}"]:
            # Names in the archive are a stranger's, and must not steer the terminal.
            print("".join(letter if letter.isprintable() else "?" for letter in line))
    raise typer.Exit(1 if found.problems else 0)


def register(app: typer.Typer) -> None:
    app.command()(pack)
    app.command()(verify)
