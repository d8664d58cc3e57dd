"""Make a set of people who do not exist, until each category and gender has its quota."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from PIL import Image

from cropaudit import progress
from cropaudit.core.face import CATEGORIES, SetInfo, gender_name
from cropaudit.errors import InputError
from cropaudit.facebuild import prompts
from cropaudit.facebuild.assembly import MEASURED_SENTENCE, Built, Entry, assemble, rejection
from cropaudit.facebuild.corrections import Edits
from cropaudit.facebuild.diffusion import DEFAULT_MODEL, Origin
from cropaudit.facebuild.duplicates import SAME, Lookalikes
from cropaudit.facebuild.examination import MIN_FACE, examine
from cropaudit.facebuild.journal import Journal, Kept, open_journal
from cropaudit.facebuild.label_table import Label
from cropaudit.facebuild.quota import Quota, Stratum
from cropaudit.facebuild.rejections import Reason, Refusal, Rejection
from cropaudit.facebuild.tones import stored_category
from cropaudit.faces.detection import Detector
from cropaudit.files import read_json, write_json
from cropaudit.phrases import count, gender_noun
from cropaudit.tone.estimate import estimate
from cropaudit.tone.reading import METHOD

FORMAT = 1
RECORD_FILE = "generation.json"
PATIENCE = 40
_PICTURES_A_PLACE = 10


class Painter(Protocol):
    @property
    def origin(self) -> Origin: ...

    def paint(self, prompt: str, seed: int) -> Image.Image: ...


@dataclass(frozen=True)
class Generated:
    built: Built
    pictures: int
    """How many the model has made for this set, over all runs."""
    shortfall: str | None
    """Why the quota was not met, and what to do."""


def generate_faces(
    painter: Painter,
    out: Path,
    each: int,
    *,
    categories: Sequence[int] = CATEGORIES,
    genders: Sequence[str] = ("female", "male"),
    seed: int = 0,
    template: str = prompts.TEMPLATE,
    max_pictures: int | None = None,
    patience: int = PATIENCE,
    min_face: int = MIN_FACE,
) -> Generated:
    """Fill `out`, or go on filling it. Whatever stops the work, the faces so far are written as a set."""
    prompts.check_template(template)
    if not categories or not set(categories) <= set(CATEGORIES) or not genders or not all(genders):
        raise InputError("Give at least one gender, and categories from 1 to 4.")
    quota = Quota(each, sorted(set(categories)), list(dict.fromkeys(map(gender_name, genders))), patience)
    places = each * len(quota.cells)
    limit = max_pictures or max(_PICTURES_A_PLACE * places, patience)
    detector = Detector()
    with open_journal(out, "generate") as journal:
        settings = {
            **dataclasses.asdict(painter.origin),
            "seed": seed,
            "prompt": template,
            "min_face": min_face,
        }
        _check_settings(journal, settings)
        selection = _Selection(journal, quota, painter.origin)

        def make(key: str, request: prompts.Request) -> Kept | Refusal:
            return journal.record(key, examine(painter.paint(request.text, request.seed), detector, min_face))

        for key, outcome in list(journal.outcomes()):
            category, stored = journal.recall(key)
            request = prompts.Request(**stored)
            selection.add(
                key, category, request, outcome if journal.is_sound(outcome) else make(key, request)
            )
        if selection.displaced:
            raise InputError(
                f"{out} holds {count(selection.displaced, 'face')} that this quota has no place for. Ask for "
                "at least the earlier --quota, --categories and --genders, or give --out a new folder."
            )
        try:
            with progress.bar("Generating", places, len(selection.entries) - selection.deleted) as advance:
                for number in itertools.count(selection.pictures):
                    if number >= limit or not (cell := quota.next_cell()):
                        break
                    key, request = (
                        f"{number:06d}",
                        prompts.request(seed, number, cell[1], quota.skin_for(cell), template),
                    )
                    journal.remember(key, (cell[0], dataclasses.asdict(request)))
                    advance(selection.add(key, cell[0], request, make(key, request)))
                    journal.commit()
        finally:
            if selection.pictures:
                write_json(out / RECORD_FILE, {"format": FORMAT, **settings, "pictures": selection.pictures})
                built = assemble(
                    journal,
                    selection.edits,
                    selection.entries,
                    selection.rejections,
                    _info(out, painter.origin),
                )
    return Generated(built, selection.pictures, _shortfall(selection, limit) if quota.short else None)


def begun_with(out: Path, model: str | None) -> dict[str, Any]:
    """A set's recorded settings, so that a newer model or default cannot change it halfway."""
    if not (out / RECORD_FILE).is_file() or Path(model := model or DEFAULT_MODEL).expanduser().is_dir():
        return {}
    record = read_json(out / RECORD_FILE, FORMAT)
    return record if record.get("model") == model else {}


def _check_settings(journal: Journal, settings: dict[str, Any]) -> None:
    """One set, one recipe: a second would be a difference between faces that is not tone."""
    earlier = journal.recall("settings") if any(journal.outcomes()) else settings
    if differing := [name for name in settings if name != "licence" and earlier[name] != settings[name]]:
        was = "; ".join(f"{name} {earlier[name]!r}, not {settings[name]!r}" for name in differing)
        raise InputError(
            f"{journal.folder} was begun with {was}. Use the same to go on, or give --out a new folder."
        )
    journal.remember("settings", settings)


class _Selection:
    """A picture's fate follows from those before it, so a resumed run ends as an unbroken one does."""

    def __init__(self, journal: Journal, quota: Quota, origin: Origin) -> None:
        self.quota, self.edits, self._origin = quota, Edits(journal), origin
        self.entries: list[Entry] = []
        self.rejections: list[Rejection] = []
        self.fates: dict[Stratum, Counter[str]] = {}
        self.pictures = self.deleted = self.displaced = 0
        self._lookalikes = Lookalikes(journal.thumbnail)

    def add(self, key: str, category: int, request: prompts.Request, outcome: Kept | Refusal) -> bool:
        """True if the picture fills a place."""
        self.pictures += 1
        source, cell = f"generated-{key}", (category, request.gender)
        likenesses = self._lookalikes.like(key) if isinstance(outcome, Kept) else []
        fate: int | Refusal
        if isinstance(outcome, Refusal):
            fate = outcome
        elif outcome.file in self.edits.deleted:
            fate = Refusal(Reason.REMOVED, "")
        elif not outcome.finding.reading:
            fate = Refusal(Reason.NO_TONE, outcome.finding.notes[-1].removeprefix("no tone: "))
        elif likenesses and likenesses[0].similarity >= SAME:
            fate = Refusal(Reason.DUPLICATE, f"nearly the same as generated-{likenesses[0].other}")
        elif stored := stored_category(outcome.finding.reading, self.edits.faces.get(outcome.file)):
            fate = stored
        elif outcome.finding.reading.method != METHOD and self.edits.faces:
            # Judged anew, it could take the place of a face that is in the set.
            fate = Refusal(Reason.SURPLUS, "another version of cropaudit had no place for it")
        else:
            fate = estimate(round(outcome.finding.reading.ita, 1)).category
        fills = self.quota.note(cell, request.skin, fate if isinstance(fate, int) else None)
        told = f"category {fate}" if isinstance(fate, int) else fate.reason.value
        self.fates.setdefault(cell, Counter())[told] += 1
        if isinstance(outcome, Kept) and (fills or outcome.file in self.edits.deleted):
            record = {"model": self._origin.model, "revision": self._origin.revision}
            record |= {
                "model_licence": self._origin.licence,
                "prompt": request.text,
                "seed": str(request.seed),
            }
            label = Label(request.gender, age=request.age, extra={**record, "asked_category": str(category)})
            self.entries.append(Entry(key, source, outcome, label, likenesses))
            self.deleted += not fills
            self._lookalikes.add(key)
        else:
            if isinstance(fate, int):
                self.displaced += isinstance(outcome, Kept) and outcome.file in self.edits.faces
                fate = Refusal(Reason.SURPLUS, f"measured as category {fate}, of which no more were wanted")
            self.rejections.append(rejection(source, fate, Label(request.gender, category)))
        return fills


def _info(out: Path, origin: Origin) -> SetInfo:
    return SetInfo(
        name=out.resolve().name,
        kind="generated",
        description=f"People who do not exist, made with {origin.model} (revision {origin.revision}) from "
        "prompts that hold pose, lighting and background fixed.",
        labels=f"Categories were {MEASURED_SENTENCE} Gender and age are those of each picture's prompt.",
        licence=f"Made with a model whose licence is {origin.licence}",
    )


def _shortfall(selection: _Selection, limit: int) -> str:
    quota, lines = selection.quota, []
    for cell in quota.short:
        fates = ", ".join(
            f"{fate}: {number}" for fate, number in selection.fates.get(cell, Counter()).most_common()
        )
        tried = f"{count(quota.asked[cell], 'picture')} asked for" + (f" ({fates})" if fates else "")
        lines.append(
            f"  category {cell[0]} {gender_noun(cell[1])}: {quota.have[cell]} of {quota.each}; {tried}"
        )
    if quota.next_cell():
        why = f"The limit of {count(limit, 'picture')} was reached. Raise --max-pictures to go on."
    elif quota.unusable >= quota.patience:
        why = (
            f"The last {count(quota.unusable, 'picture')} gave no usable new face. Check --model, --size, "
            "--steps and --guidance, or raise --patience to go on."
        )
    else:
        why = (
            f"Each of these went {count(quota.patience, 'picture')} without a new face. Raise --patience "
            "to go on, or start a new set with another --model or --prompt."
        )
    return "\n".join([f"The quota was not met after {count(selection.pictures, 'picture')}.", *lines, why])
