"""Make a face set from folders of portraits."""

import itertools
import os
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import cast

from cropaudit import progress
from cropaudit.core.face import Kind, SetInfo
from cropaudit.errors import InputError
from cropaudit.facebuild import journal as journals
from cropaudit.facebuild.assembly import MEASURED_SENTENCE, RESERVED, Built, Entry, assemble, rejection
from cropaudit.facebuild.corrections import Edits
from cropaudit.facebuild.duplicates import Lookalikes
from cropaudit.facebuild.examination import MIN_FACE, Accepted, Whole, examine, whole_of
from cropaudit.facebuild.journal import Journal, Kept, open_journal
from cropaudit.facebuild.label_table import Label, Labels, read_labels
from cropaudit.facebuild.rejections import Reason, Refusal, Rejection
from cropaudit.faces.detection import Detector
from cropaudit.files import sha256
from cropaudit.images.listing import pictures_in, storable
from cropaudit.images.parallel import in_parallel
from cropaudit.images.reading import UnreadableImage, load_original
from cropaudit.tone.relative import RelativeModel

_KEY_LENGTH = 20

Examined = tuple[str, Accepted | Refusal | Whole | None]
"""A file's key, and its result less what the journal has already."""


def import_faces(
    folders: Path | Sequence[Path],
    out: Path,
    labels: Path | None = None,
    *,
    columns: Sequence[str] = (),
    age_on: date | None = None,
    kind: Kind | None = None,
    description: str | None = None,
    licence: str | None = None,
    min_face: int = MIN_FACE,
    sreds_model: Path | None = None,
    workers: int | None = None,
) -> Built:
    """Import folders into `out`, or bring `out` up to date with them. The set is empty if nothing passed."""
    folders = [folders] if isinstance(folders, Path) else folders
    if any(out.resolve() == folder.resolve() for folder in folders):
        raise InputError(f"The set cannot be written among the originals in {out}. Give --out a new folder.")
    if (columns or age_on) and not labels:
        raise InputError("--column and --age-on describe a table of labels. Give it with --labels.")
    paths = find_pictures(folders)
    table = read_labels(labels, folders, list(paths), columns, age_on, RESERVED) if labels else Labels()
    relative = RelativeModel.load(sreds_model) if sreds_model else None
    detector = Detector()
    with open_journal(out, "import") as journal:
        edits = Edits(journal)
        _check_same_collection(journal, folders, paths)
        if not labels and (earlier := journal.recall("labels")):
            raise InputError(
                f"{out} was imported with the labels in {earlier}, which would now be lost. "
                "Give --labels again, or give --out a new folder."
            )
        # Of two identical files, the one with a label is kept.
        sources = sorted(paths, key=lambda source: source not in table.found)
        outcomes = _outcomes(
            journal, {source: paths[source] for source in sources}, detector, min_face, workers
        )
        with closing(outcomes):
            entries, rejections, keys = _entries_and_rejections(journal, sources, outcomes, table)
        stated = {"kind": kind, "description": description, "licence": licence}
        stated = (journal.recall("stated") or {}) | {
            name: text for name, text in stated.items() if text is not None
        }
        info = SetInfo(out.resolve().name, labels=f"{_about_labels(entries)} {table.origin}".strip())
        built = assemble(journal, edits, entries, rejections, replace(info, **stated), relative)
        journal.remember("stated", stated)
        if built.faces.faces:
            journal.remember("labels", labels and labels.name)
            journal.remember("keys", {entry.source: entry.key for entry in entries})
            journal.remember("written", True)
            journal.keep_only(keys - {entry.key for entry in entries if entry.kept.file in edits.deleted})
    return built


def find_pictures(folders: Sequence[Path]) -> dict[str, Path]:
    """The pictures, by their path within the one folder or, from several, with their folder's name."""
    whole = {Path(os.path.abspath(folder)): folder for folder in folders}  # noqa: PTH100
    found = {place: pictures_in(folder, [journals.FILE]) for place, folder in whole.items()}
    outer = [place for place in whole if not any(other in place.parents for other in whole)]
    if len(outer) == 1:
        return found[outer[0]]
    depth = next(n for n in itertools.count(1) if len({place.parts[-n:] for place in outer}) == len(outer))
    return {
        storable("/".join(place.parts[-depth:]).lstrip("/")) + f"/{name}": path
        for place in outer
        for name, path in found[place].items()
    }


def _check_same_collection(journal: Journal, folders: Sequence[Path], paths: dict[str, Path]) -> None:
    """A set mirrors its folder, so the wrong folder would wipe it. A moved or reordered one is fine."""
    if not journal.recall("written"):
        return
    known = {key for key, outcome in journal.outcomes() if isinstance(outcome, Kept)}
    if not any(os.access(path, os.R_OK) and sha256(path)[:_KEY_LENGTH] in known for path in paths.values()):
        named = ", ".join(map(str, folders))
        raise InputError(
            f"{journal.folder} was imported from other pictures than those in {named}, and would lose them. "
            "To add to a set, name its old folder too; otherwise give --out a new folder."
        )


def _outcomes(
    journal: Journal, paths: Mapping[str, Path], detector: Detector, min_face: int, workers: int | None
) -> Generator[tuple[str, Kept | Refusal], None, None]:
    """Each file's key and outcome, in order."""
    known = {
        key: outcome
        for key, outcome in journal.outcomes()
        if journal.is_sound(outcome) and _is_still_valid(outcome, min_face)
    }
    earlier = journal.recall("keys") or {}
    with progress.bar("Importing", len(paths)) as advance:
        results = in_parallel(
            lambda path: _examine_file(path, known, detector, min_face), list(paths.values()), workers
        )
        with closing(results):
            for source, (key, result) in zip(paths, results, strict=True):
                unreadable = isinstance(result, Refusal) and result.reason == Reason.UNREADABLE
                if unreadable and earlier.get(source) in known:
                    progress.notice(
                        f"{source} cannot be read now, so the set keeps it as it was last imported."
                    )
                    yield earlier[source], known[earlier[source]]
                elif isinstance(result, Refusal) and result.reason in (Reason.UNREADABLE, Reason.TOO_LARGE):
                    yield key, result  # Not recorded: it is quick to find again, and may be mended.
                else:
                    if isinstance(result, Whole):
                        kept = cast(Kept, known[key])
                        known[key] = journal.add_whole(key, kept, result, journal.thumbnail(key))
                    elif result and key not in known:
                        known[key] = journal.record(key, result)
                    yield key, known[key]
                advance(1)


def _is_still_valid(outcome: Kept | Refusal, min_face: int) -> bool:
    """Whether an earlier outcome holds whatever the least face height was then."""
    if isinstance(outcome, Kept):
        return outcome.finding.source_box.height >= min_face
    return outcome.reason != Reason.TOO_SMALL


def _examine_file(
    path: Path, known: Mapping[str, Kept | Refusal], detector: Detector, min_face: int
) -> Examined:
    try:
        key = sha256(path)[:_KEY_LENGTH]
        if isinstance(kept := known.get(key), Kept) and not kept.whole:
            return key, whole_of(load_original(path)[0], kept.finding)
        if kept:
            return key, None
        image, from_cmyk = load_original(path)
        return key, examine(image, detector, min_face, from_cmyk)
    except UnreadableImage as error:
        return "", Refusal(Reason.TOO_LARGE if error.too_large else Reason.UNREADABLE, error.problem)
    except OSError as error:
        return "", Refusal(Reason.UNREADABLE, str(error.strerror).lower())


def _entries_and_rejections(
    journal: Journal, sources: Sequence[str], outcomes: Iterator[tuple[str, Kept | Refusal]], labels: Labels
) -> tuple[list[Entry], list[Rejection], set[str]]:
    entries: dict[str, Entry] = {}
    rejections, keys, lookalikes = [], set(), Lookalikes(journal.thumbnail)
    for source, (key, outcome) in zip(sources, outcomes, strict=True):
        keys.add(key)
        label = labels.found.get(source, Label())
        if first := entries.get(key):
            differs = (
                ", whose labels differ and are the ones used" if label not in (first.label, Label()) else ""
            )
            outcome = Refusal(Reason.DUPLICATE, f"the same file as {first.source}{differs}")
        if isinstance(outcome, Refusal):
            rejections.append(rejection(source, outcome, label))
        else:
            entries[key] = Entry(key, source, outcome, label, lookalikes.like(key))
            lookalikes.add(key)
    absent = Refusal(Reason.MISSING, "the table of labels names it, but the folder has no such picture")
    rejections += [rejection(name, absent, label) for name, label in labels.missing.items()]
    return sorted(entries.values(), key=lambda entry: entry.source), rejections, keys


def _about_labels(entries: Sequence[Entry]) -> str:
    given = Counter(
        bool(entry.label.category) for entry in entries if entry.label.category or entry.kept.finding.reading
    )
    if given[True] and given[False]:
        categories = (
            f"The set's maker gave {given[True]:,} of the categories. The rest were {MEASURED_SENTENCE}"
        )
    elif given[True]:
        categories = "Categories were given by the set's maker."
    else:
        categories = f"Categories were {MEASURED_SENTENCE}"
    stated = any(entry.label.gender for entry in entries)
    return f"{categories} {'Genders are as the maker stated them' if stated else 'No genders were stated'}."
