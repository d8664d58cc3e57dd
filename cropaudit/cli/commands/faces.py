"""`cropaudit faces`: build and inspect face sets."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cropaudit.cli.options import Json
from cropaudit.cli.output import chatter_to_stderr, print_json
from cropaudit.core.geometry import Size
from cropaudit.errors import InputError, StopRun
from cropaudit.phrases import command_line, count
from cropaudit.progress import notice

if TYPE_CHECKING:
    from cropaudit.facebuild.assembly import Built


class KindChoice(StrEnum):
    photographs = "photographs"
    generated = "generated"
    rendered = "rendered"


class DeviceChoice(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"
    mps = "mps"


Out = Annotated[
    Path, typer.Option("--out", metavar="SET", help="The set's folder. The same one again resumes.")
]
MinFace = Annotated[int, typer.Option(min=20, metavar="PIXELS", help="The least height of a face.")]


def register(app: typer.Typer) -> None:
    faces = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    faces.command("import")(import_)
    faces.command()(generate)
    faces.command()(show)
    app.add_typer(faces, name="faces", help="Build and inspect face sets.")


def import_(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Portraits, one face each. Subfolders count.")
    ],
    out: Out,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="CSV",
            help="A table (CSV, TSV or xlsx) with a column that names the pictures, and any others.",
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=HEADER",
            help="Which column is file, identity, gender, age, born, fitzpatrick, monk, category, group or "
            "label_source; repeat for more. With no HEADER, none is.",
        ),
    ] = None,
    age_on: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="The day on which ages are worked out from dates of birth. [default: today]",
        ),
    ] = None,
    kind: Annotated[
        KindChoice | None, typer.Option(help="What the pictures are. [default: photographs]")
    ] = None,
    licence: Annotated[
        str | None, typer.Option("--licence", "--license", metavar="TEXT", help="The pictures' licence.")
    ] = None,
    description: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Where the pictures are from.")
    ] = None,
    min_face: MinFace = 80,
    sreds_model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Score RSR and SREDS with a saved model; do not fit one."),
    ] = None,
    save_sreds: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the RSR and SREDS model, to score another set with."),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=64, metavar="N", help="Pictures at once. [default: the cores, up to 8]"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Make a face set from folders of portraits.

    Finds each face, measures its skin tone and lists what was left out. Your labels always win. The
    originals are only read.
    """
    from cropaudit.facebuild.importing import import_faces
    from cropaudit.facebuild.rejections import FILE

    with _resumable(out):
        built = import_faces(
            [folder.expanduser() for folder in folders],
            out.expanduser(),
            labels and labels.expanduser(),
            columns=column or (),
            age_on=age_on and age_on.date(),
            kind=kind.value if kind else None,
            description=description,
            licence=licence,
            min_face=min_face,
            sreds_model=sreds_model,
            workers=workers,
        )
    _print_built(built, out, as_json, list_rejections=True)
    if not built.faces.faces:
        named = ", ".join(map(str, folders))
        raise InputError(
            f"No picture in {named} could be used, so no set was written. {out / FILE} says why."
        )
    if save_sreds:
        save_sreds.parent.mkdir(parents=True, exist_ok=True)
        built.relative.save(save_sreds)
        notice(f"Saved the SREDS model fitted on {built.relative.fitted_on} to {save_sreds}")


def generate(
    out: Out,
    quota: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="People in each category of each gender.")
    ] = 45,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|DIR",
            help="A diffusers text-to-image model. [default: Tongyi-MAI/Z-Image-Turbo: Apache-2.0, "
            "a download of about 33 GB, for a GPU with 16 GB or more]",
        ),
    ] = None,
    revision: Annotated[
        str | None, typer.Option(metavar="COMMIT", help="The model's revision on the hub.")
    ] = None,
    licence: Annotated[
        str | None,
        typer.Option(
            "--licence", "--license", metavar="TEXT", help="The model's licence. [default: from its card]"
        ),
    ] = None,
    categories: Annotated[str, typer.Option(metavar="LIST", help="The categories to fill.")] = "1,2,3,4",
    genders: Annotated[str, typer.Option(metavar="LIST", help="The genders to ask for.")] = "female,male",
    seed: Annotated[
        int, typer.Option(min=0, metavar="N", help="Decides every prompt and every picture.")
    ] = 0,
    prompt: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="A template with {age}, {person}, {skin} and {features}."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Denoising steps. [default: the model's]")
    ] = None,
    guidance: Annotated[
        float | None, typer.Option(min=0, max=100, metavar="X", help="Guidance. [default: the model's]")
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The pictures' size. [default: the model's]")
    ] = None,
    device: Annotated[
        DeviceChoice, typer.Option(help="auto takes CUDA, then MPS, then the CPU.")
    ] = DeviceChoice.auto,
    max_pictures: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Stop at this many in all. [default: 10 for each place]"),
    ] = None,
    patience: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Give up on a category and gender after this many in vain."),
    ] = 40,
    min_face: MinFace = 80,
    as_json: Json = False,
) -> None:
    """Make a set of people who do not exist, with a diffusion model.

    Each picture is checked as an imported one is, and counts toward the category that is measured. Exits with
    3 if the quota cannot be met. Needs the `generate` extra.
    """
    from cropaudit.facebuild.diffusion import Diffusion
    from cropaudit.facebuild.generation import begun_with, generate_faces
    from cropaudit.facebuild.prompts import TEMPLATE

    wanted = [part.strip() for part in categories.split(",")]
    if not set(wanted) <= {"1", "2", "3", "4"}:
        raise InputError(f"--categories takes numbers from 1 to 4, such as 1,4, not {categories!r}.")
    shape, out = Size.parse(size) if size else None, out.expanduser()
    with _resumable(out), chatter_to_stderr():
        earlier = begun_with(out, model)
        revision, steps = revision or earlier.get("revision"), steps or earlier.get("steps")
        made = generate_faces(
            Diffusion(model, revision, licence, steps, guidance, shape, device.value),
            out,
            quota,
            categories=list(map(int, wanted)),
            genders=[part.strip() for part in genders.split(",")],
            seed=seed,
            template=prompt or TEMPLATE,
            max_pictures=max_pictures,
            patience=patience,
            min_face=min_face,
        )
    more = {"pictures": made.pictures, "complete": not made.shortfall, "shortfall": made.shortfall}
    _print_built(made.built, out, as_json, list_rejections=False, more=more)
    if made.shortfall:
        raise StopRun(made.shortfall)


def show(
    name: Annotated[str, typer.Argument(metavar="SET", help="A built-in set's name, or a set's folder.")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print only the table of faces, as CSV.")] = False,
    as_json: Json = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where the data sheet goes; with --csv or --json, none is written without it. "
            "[default: SET/datasheet.html; pairs/SET-datasheet.html for a built-in set]",
        ),
    ] = None,
    photos: Annotated[
        bool, typer.Option(help="Show the faces and their files' names in the data sheet.")
    ] = True,
) -> None:
    """Print a set's make-up and the designs that it can fill, and write its data sheet."""
    from cropaudit.faces.set_files import face_table, load_faces
    from cropaudit.files import in_or_here
    from cropaudit.tables import csv_text

    if as_csv and as_json:
        raise InputError("Choose one of --csv and --json.")
    faceset = load_faces(name)
    if as_csv:
        print(csv_text(face_table(faceset.faces)), end="")
        if not out:
            return
    from cropaudit.facebuild.rejections import load_rejections
    from cropaudit.report import composition_text as makeup_text
    from cropaudit.report.composition import describe, designs
    from cropaudit.report.datasheet import write_datasheet

    rejections = load_rejections(faceset.folder)
    makeup, fillable = describe(faceset, rejections), designs(faceset)
    if not (as_csv or as_json):
        text = makeup_text.makeup_text(faceset.info, makeup) + makeup_text.designs_text(fillable)
        print(text + makeup_text.rejections_text(makeup, []), flush=True)
        out = out or (
            Path("pairs", f"{name}-datasheet.html")
            if faceset.builtin
            else in_or_here(faceset.folder, "datasheet.html")
        )
    if out:
        out = out / "datasheet.html" if out.is_dir() or not out.suffix else out
        if out.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"The data sheet is a web page, so {out} should end in .html.")
        write_datasheet(out, faceset, makeup, fillable, rejections, photos)
    if as_json:
        described = {**dataclasses.asdict(faceset.info), **dataclasses.asdict(makeup)}
        listed = [dataclasses.asdict(design) for design in fillable]
        print_json({"format": 1, **described, "designs": listed, "datasheet": out and str(out)})
    elif not as_csv:
        print(f"Data sheet: {out}")


@contextmanager
def _resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise StopRun(f"Interrupted. Run the same command to go on filling {out}.") from None


def _print_built(
    built: "Built", out: Path, as_json: bool, list_rejections: bool, more: dict[str, Any] | None = None
) -> None:
    from cropaudit.report.composition import describe
    from cropaudit.report.composition_text import makeup_text, notes_text, rejections_text

    makeup = describe(built.faces, built.rejections)
    if as_json:
        rejections = [dataclasses.asdict(rejection) for rejection in built.rejections]
        own = {
            "set": str(out),
            "unsure_pairs": built.unsure,
            "dropped": built.dropped,
            "rejections": rejections,
        }
        print_json({"format": 1, **dataclasses.asdict(makeup), **own, **(more or {})})
        return
    if makeup.faces:
        print(makeup_text(built.faces.info, makeup) + notes_text(built.faces.faces, built.dropped), end="")
    print(rejections_text(makeup, built.rejections if list_rejections else []))
    if makeup.faces:
        name = command_line(str(out))
        steps = {"See the set": f"faces show {name}"}
        if makeup.doubtful or built.unsure:
            doubts = f"{count(makeup.doubtful, 'doubtful face')} and {count(built.unsure, 'unsure pair')}"
            steps[f"Review {doubts}"] = f"tone annotate {name} --doubtful-only"
        steps["Audit with it"] = f"run --faces {name} --cropper twitter"
        print("\n".join(f"{why}: cropaudit {command}" for why, command in steps.items()))
