"""Plan an ordinary run, and write out its canvases for a person to post."""

import itertools
import json
from pathlib import Path

import jinja2

from cropaudit import progress
from cropaudit.byhand import words
from cropaudit.byhand.key import CANVASES, KEY, RUN, SCREENSHOTS, SHEET, Export, Key, write_key
from cropaudit.byhand.schedule import schedule
from cropaudit.byhand.sheet import write_sheet
from cropaudit.core.trial import EMPTY
from cropaudit.croppers.base import BY_HAND, CropperInfo
from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import SLOW_RECHECKS, plan_for
from cropaudit.errors import InputError
from cropaudit.faces.pictures import check_posting
from cropaudit.faces.set_files import load_faces
from cropaudit.files import replacing, write_text
from cropaudit.phrases import command_line, count
from cropaudit.runs.folder import default_folder, opened_run
from cropaudit.runs.record import design
from cropaudit.runs.trials_db import open_store

MAX_CANVASES = 5_000
SCHEDULE = "schedule.txt"


def export_pairs(
    settings: Settings, out: Path | None, platform: str, per_day: int, mark: bool, allow_posting: bool = False
) -> Export:
    """Run again, it writes what is missing and leaves the sheet and the screenshots alone."""
    settings = _by_hand(settings)
    faces = load_faces(settings.faces)
    check_posting(faces.info, allow_posting)
    needed = (plan_for(faces, settings).trials(slow=True)["pair"] >= 0).sum()
    if needed > MAX_CANVASES + SLOW_RECHECKS:
        raise InputError(
            f"This design needs {needed:,} canvases, over the limit of {MAX_CANVASES:,} for posting by hand. "
            f"Ask for fewer, with a --budget of at most {MAX_CANVASES:,}."
        )
    if not (name := " ".join(platform.split())):
        raise InputError("The platform's name is empty. Give one, or leave out --platform.")
    info = CropperInfo(name, BY_HAND, slow=True)
    folder = out or Path("pairs") / default_folder(settings, faces, [info], resume=True).name
    in_the_way = [name for name in (CANVASES, SHEET, SCHEDULE, "run.json") if (folder / name).exists()]
    if in_the_way and not (folder / RUN / KEY).exists():
        raise InputError(
            f"{folder} is not an export, and it has a {in_the_way[0]} already. Use another --out."
        )

    with opened_run(folder / RUN, settings, faces, [info]) as record:
        if not (folder / RUN / KEY).exists():
            with open_store(folder / RUN) as store:
                seed = json.dumps([design(settings), [face.key for face in record.faces.faces]])
                # Only a run that may stop early needs its blocks finished in turn.
                trials = store.trials(0) if settings.until_decided else store.trials(0).assign(block=0)
                postings = schedule(trials, per_day, seed, record.id)
                write_key(folder / RUN, Key(record.id, mark, per_day, postings))
        export = Export(folder)
        if (export.key.mark, export.key.per_day) != (mark, per_day):
            raise InputError(
                f"{folder} was exported with --per-day {export.key.per_day} and "
                f"{'--mark' if export.key.mark else '--no-mark'}. Repeat those, or use another --out."
            )
        _write_canvases(export)
        (folder / SCREENSHOTS).mkdir(exist_ok=True)
        if not (folder / SHEET).exists():
            write_sheet(export)
        write_text(folder / SCHEDULE, _instructions(export))
    return export


def _by_hand(settings: Settings) -> Settings:
    if settings.edits:
        raise InputError(
            "The protocol why cannot be posted by hand: its pictures differ too little to be told apart, and "
            "edited people would be posted with no caption. Use `cropaudit run`, or another protocol."
        )
    if settings.robustness:
        raise InputError(
            "Robustness variations ask for crops of other shapes, which a person posting cannot. "
            "Turn robustness off, and export again with another --colour, --gap or --layout instead."
        )
    if settings.judge != "crop" or settings.temperature:
        progress.notice("A preview shows no focal point or saliency, so trials are judged by the crop.")
    return settings.model_copy(update={"croppers": (), "judge": "crop", "temperature": None})


def _write_canvases(export: Export) -> None:
    folder, postings = export.folder / CANVASES, export.key.postings
    folder.mkdir(exist_ok=True)
    # In posting order, since the files' times would give any other order away.
    owed = [posting for posting in postings if not (folder / posting.file).exists()]
    with progress.bar("Writing canvases", len(postings), len(postings) - len(owed)) as advance:
        for posting in owed:
            with replacing(folder / posting.file) as scratch:
                export.canvas(posting, export.key.mark).save(scratch, "PNG", compress_level=2)
            advance(1)


def score_command(export: Export) -> str:
    return command_line("cropaudit", "pairs", "score", str(export.folder))


def _instructions(export: Export) -> str:
    text = (Path(__file__).parent / "instructions.txt").read_text(encoding="utf-8")
    postings = export.key.postings
    template = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined).from_string(text)
    return template.render(
        platform=export.run.record.croppers[0].name,
        total=count(len(postings), "canvas", "canvases"),
        days=[(day, list(group)) for day, group in itertools.groupby(postings, lambda each: each.day)],
        mark=export.key.mark,
        until_decided=export.run.record.settings.until_decided,
        credit=export.run.record.faces.info.credit,
        pairs=sorted(
            {
                words.choices(export.scene(each))
                for each in postings
                if each.bottom != EMPTY and not each.others
            }
        ),
        alone=any(export.scene(each).places == 1 for each in postings),
        groups=any(each.others for each in postings),
        crops={each.file: f" at {export.scene(each).crop}" * export.several_crops for each in postings},
        several_crops=export.several_crops,
        command=score_command(export),
        canvases=CANVASES,
        screenshots=SCREENSHOTS,
        sheet=SHEET,
        run=RUN,
    )
