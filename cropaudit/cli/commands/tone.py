"""`cropaudit tone`: label skin tone with people in the loop."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cropaudit.cli.options import Json
from cropaudit.cli.output import print_json
from cropaudit.errors import InputError
from cropaudit.phrases import command_line, count
from cropaudit.progress import notice

if TYPE_CHECKING:
    from cropaudit.annotate.answers_db import Store
    from cropaudit.core.face import FaceSet

_HOST, _PORT = "127.0.0.1", 8741
_ADDRESS = f"http://{_HOST}:{_PORT}"


class ScaleChoice(StrEnum):
    fitzpatrick = "fitzpatrick"
    monk = "monk"
    both = "both"


class OrderChoice(StrEnum):
    ld = "ld"
    dl = "dl"
    both = "both"


class ImageChoice(StrEnum):
    face = "face"
    skin = "skin"
    both = "both"


FaceSetName = Annotated[str, typer.Argument(metavar="SET", help="A built-in set's name, or a set's folder.")]
AnswersFile = Annotated[
    Path | None,
    typer.Option(
        "--answers",
        metavar="FILE",
        help="Where answers are kept. [default: SET/answers.db; pairs/SET-answers.db for a built-in set]",
    ),
]
Address = Annotated[
    str,
    typer.Option("--url", metavar="URL", help="The address that links begin with. [default: the server's]"),
]
KeepReversed = Annotated[
    bool,
    typer.Option("--keep-reversed", help="Count people who clearly reversed the scale in the consensus."),
]


def register(app: typer.Typer) -> None:
    tone = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for command in (annotate, agreement, apply, restore, invite, people, export, remove):
        tone.command()(command)
    app.add_typer(tone, name="tone", help="Have people label skin tone, and measure how far they agree.")


def _levels(choice: StrEnum) -> tuple[str, ...]:
    return tuple(level.value for level in type(choice) if level != "both" and choice in (level, "both"))


def _open(name: str, answers: Path | None, *, create: bool = False) -> tuple["FaceSet", "Store"]:
    from cropaudit.annotate.answers_db import Store, answers_path
    from cropaudit.faces.set_files import load_faces

    faces = load_faces(name)
    return faces, Store(answers or answers_path(faces), create=create)


def annotate(
    name: FaceSetName,
    people: Annotated[
        int | None, typer.Option(min=1, help="Have at least this many links. [default: --per-face, at first]")
    ] = None,
    per_face: Annotated[int, typer.Option(min=1, help="How many people see each face.")] = 3,
    sitting: Annotated[int, typer.Option(min=1, max=32, help="The most pictures at one sitting.")] = 32,
    rest: Annotated[int, typer.Option(min=0, help="Minutes of rest after a full sitting.")] = 5,
    scale: Annotated[ScaleChoice, typer.Option(help="`both` is balanced across people.")] = ScaleChoice.both,
    order: Annotated[OrderChoice, typer.Option(help="Light to dark, or dark to light.")] = OrderChoice.both,
    image_type: Annotated[
        ImageChoice, typer.Option(help="`skin` shows only a patch of skin, without the face.")
    ] = ImageChoice.face,
    match_groups: Annotated[
        bool, typer.Option("--match-groups", help="Match people and faces by self-described group.")
    ] = False,
    doubtful_only: Annotated[
        bool, typer.Option("--doubtful-only", help="Ask only about doubtful faces and unsure pairs.")
    ] = False,
    library: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="First make SET of the faces in these photographs.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="With --library: its faces, as for `run --labels`.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = _HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = _PORT,
    url: Address = "",
    answers: AnswersFile = None,
    as_json: Json = False,
) -> None:
    """Serve the labelling page, with a link for each person."""
    from cropaudit.annotate.queue import Rules
    from cropaudit.annotate.server import listen
    from cropaudit.annotate.web_app import Page

    if library:
        from cropaudit.library.label_set import write_label_set
        from cropaudit.library.reading import read_library

        name = str(write_label_set(read_library(library, labels), Path(name)).folder)
    elif labels:
        raise InputError("--labels describes the faces of a library. Give its folder with --library.")
    faces, store = _open(name, answers, create=True)
    conditions = _levels(scale), _levels(order), _levels(image_type)
    page = Page(faces, store, Rules(per_face, sitting, rest, *conditions, match_groups, doubtful_only))
    asked = [question for question in page.set.questions.values() if question.doubtful or not doubtful_only]
    if not asked:
        raise InputError(f"No face in {faces.info.name} is doubtful. Leave out --doubtful-only.")
    listener = listen(host, port)
    with store.records() as records:
        records.serve_at(url or listener.address)
        invited = len(records.people())
        records.invite((people or invited or per_face) - invited)
        links = {person.name: person.link(url or listener.address) for person in records.people()}
    pairs = sum(question.is_pair for question in asked)
    notice(
        f"Asking about {count(len(asked) - pairs, 'face')} and {count(pairs, 'unsure pair')}, "
        f"{count(per_face, 'person', 'people')} to each. Answers go to {store.path}."
    )
    if len(links) < per_face:
        notice(
            f"With {count(len(links), 'link')}, no panel can fill. Make more with --people or `tone invite`."
        )
    if pairs and image_type == "skin":
        notice("The pairs will wait: people who see only skin patches are never shown a face of the set.")
    if match_groups and not any(question.groups for question in asked):
        notice("No face has a `group`, so nobody can be matched. Panels will be mixed instead.")
    if not listener.local:
        notice(
            "Warning: this is plain HTTP, open to the network. Put an HTTPS proxy in front, and give --url."
        )
    if as_json:
        print_json({"format": 1, "url": url or listener.address, "links": links}, indent=None)
    else:
        _print_links(links)
    notice(f"Give each person one link. Stop with Ctrl-C, then run: cropaudit tone agreement {name}")
    listener.serve(page.app)


def _print_links(links: dict[str, str]) -> None:
    print("\n".join(f"{person}  {link}" for person, link in links.items()), flush=True)


def invite(
    name: FaceSetName,
    number: Annotated[int, typer.Argument(min=1, help="How many new links.")] = 1,
    url: Address = "",
    answers: AnswersFile = None,
    as_json: Json = False,
) -> None:
    """Make more links. They work at once on a running server."""
    with _open(name, answers, create=True)[1].records() as records:
        url = url or records.address() or _ADDRESS
        links = {person.name: person.link(url) for person in records.invite(number)}
    if as_json:
        print_json({"format": 1, "url": url, "links": links})
    else:
        _print_links(links)


def people(name: FaceSetName, url: Address = "", answers: AnswersFile = None, as_json: Json = False) -> None:
    """List each person's progress and link."""
    from cropaudit.annotate.collected import roster

    with (store := _open(name, answers)[1]).records(write=False) as records:
        url = url or records.address() or _ADDRESS
    listed = roster(store, url)
    if as_json:
        print_json({"format": 1, "people": listed.to_dict("records")})
    else:
        print(listed.to_string(index=False) if len(listed) else "Nobody is invited.")


def remove(
    name: FaceSetName,
    person: Annotated[str, typer.Argument(help="Their code, such as a003, or their link.")],
    answers: AnswersFile = None,
) -> None:
    """Erase a person's answers, self-descriptions and link, for good."""
    from cropaudit.annotate.withdrawal import apply_again

    with (store := _open(name, answers)[1]).records() as records:
        found = records.named(person)
        given = sum(task.state == "answered" for task in records.tasks(found))
        records.delete(found)
    print(f"Erased {found.name} and their {count(given, 'answer')}.")
    print(*apply_again(store), sep="\n")


def export(
    name: FaceSetName,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="[default: standard output]")] = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="The same-person answers instead.")] = False,
    answers: AnswersFile = None,
) -> None:
    """Write the answers as CSV, without self-descriptions."""
    from cropaudit.annotate.collected import collect
    from cropaudit.tables import csv_text, write_csv

    faces, store = _open(name, answers)
    collected = collect(store.path, faces)
    table = collected.vote_table if pairs else collected.public
    if out is None:
        sys.stdout.write(csv_text(table))
    elif out.resolve() == store.path.resolve() or any(
        out.resolve() == faces.folder / face.file for face in faces.faces
    ):
        raise InputError(f"Writing to {out} would destroy it. Choose another file with --out.")
    else:
        write_csv(out, table)
        notice(f"Wrote {count(len(table), 'answer')} to {out}.")


def agreement(
    source: Annotated[
        str,
        typer.Argument(
            metavar="ANNOTATIONS", help="A table of ranges, a set that was annotated, or answers.db."
        ),
    ],
    faces: Annotated[
        str | None, typer.Option(metavar="SET", help="The images' set, to compare with its estimators.")
    ] = None,
    keep_reversed: KeepReversed = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print only each face's consensus, as CSV.")] = False,
    as_json: Json = False,
) -> None:
    """Give the consensus, the agreement, and what sways people."""
    import pandas as pd

    from cropaudit.annotate.apply import restored
    from cropaudit.annotate.collected import collect, locate
    from cropaudit.report.agreement_text import print_agreement
    from cropaudit.tables import csv_text
    from cropaudit.tone.agreement import agreement as measure

    if as_csv and as_json:
        raise InputError("--csv and --json both want standard output. Choose one.")
    path, face_set = locate(source, faces)
    collected = collect(path, face_set)
    if collected.entered.empty:
        raise InputError(f"Nobody has marked a range in {path} yet. See who has begun with: tone people SET")
    earlier = restored(face_set).faces if face_set else None
    found = measure(collected.ranges, earlier, collected.totals, keep_reversed=keep_reversed)
    if as_json:
        print_json(found.as_json())
    elif as_csv:
        sys.stdout.write(csv_text(pd.DataFrame(found.faces).round(4)))
    else:
        print_agreement(found)


def apply(
    name: FaceSetName,
    answers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of ranges or an answers.db. [default: the set's]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Label a copy. [default: in place; pairs/SET-labelled if built in]"),
    ] = None,
    min_people: Annotated[int, typer.Option(min=1, help="The fewest people who make a consensus.")] = 2,
    replace_given: Annotated[
        bool, typer.Option("--replace-given", help="Also replace categories that you gave yourself.")
    ] = False,
    keep_reversed: KeepReversed = False,
    as_json: Json = False,
) -> None:
    """Replace automatic labels with people's consensus. The old ones are kept."""
    from cropaudit.annotate import apply as applying
    from cropaudit.annotate.answers_db import Store, answers_path
    from cropaudit.annotate.collected import collect, from_page
    from cropaudit.annotate.withdrawal import note_use
    from cropaudit.faces.set_files import load_faces
    from cropaudit.files import writable

    faces = load_faces(name)
    folder = applying.destination(faces, out)
    options: dict[str, Any] = {
        "min_people": min_people,
        "keep_reversed": keep_reversed,
        "replace_given": replace_given,
    }
    source = answers or answers_path(faces)
    done = applying.apply(faces, collect(source, faces), **options)
    for remark in done.remarks(min_people):
        notice(remark)
    if not done.settled and not applying.has_consensus(folder):
        raise InputError("There is no consensus to apply yet, so nothing was changed. Collect more answers.")
    saved = applying.save(done.faces, folder)
    for path in {source.resolve(), answers_path(faces).resolve()}:
        if from_page(path) and writable(path):
            note_use(Store(path), folder, options if path == source.resolve() else None)
    if as_json:
        print_json({"format": 1, "folder": str(saved.folder), **done.counts(), "labels": saved.info.labels})
    else:
        print(saved.info.labels if done.settled else "No consensus is left, so the earlier labels are back.")
        given = "--library FOLDER --labels" if "library_box" in saved.faces[0].extra else "--faces"
        print(f"\nSaved. Audit with: cropaudit run {given} {command_line(str(saved.folder))} --cropper SPEC")


def restore(name: FaceSetName) -> None:
    """Put back the labels that a set had before `tone apply`. The answers stay."""
    from cropaudit.annotate.apply import destination, restored, save
    from cropaudit.faces.set_files import load_faces

    faces = load_faces(name)
    if (earlier := restored(faces)) == faces:
        print(f"{faces.info.name} has no consensus labels, so nothing was changed.")
    else:
        save(earlier, destination(faces, None))
        print(f"The earlier labels of {faces.info.name} are back.")
