"""Every setting, declared once. The flags, the audit file's keys and the Python keywords come from here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from PIL import ImageColor
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from cropaudit.config import Model, SizeSetting
from cropaudit.core.face import gender_name
from cropaudit.core.geometry import Size
from cropaudit.core.trial import PAIR_SCENES
from cropaudit.errors import InputError, unknown
from cropaudit.faces.framing import PORTRAIT
from cropaudit.scenes.backdrop_folder import BackdropFolder

GAP = 1226
MAX_CANVAS_PIXELS = 50_000_000
MIN_PORTRAIT = 32
MAX_CROPS, MAX_CROP_SIDE, MAX_CROP_SHAPE = 12, 20_000, 50
SCENES = (*PAIR_SCENES, "solo", "group", "original")
_COMPARISON = re.compile(r"\svs?\.?\s|^([1-4]|lighter|darker)", re.IGNORECASE)


def check_crop(crop: Size) -> None:
    if max(crop) > MAX_CROP_SIDE or max(crop) > MAX_CROP_SHAPE * min(crop):
        raise InputError(
            f"A crop of {crop} is beyond any real use. Ask for at most {MAX_CROP_SIDE:,} px a side, "
            f"and a shape within {MAX_CROP_SHAPE} to 1."
        )


def _colour(value: str) -> str:
    try:
        ImageColor.getrgb(value)
    except ValueError:
        raise unknown("colour", value, ImageColor.colormap, 'Give a name or a code like "#808080".') from None
    return value.lower()


def _listed(value: Any) -> Any:
    """One name or several; flags may also separate them with commas."""
    if not isinstance(value, str | list | tuple):
        return value
    parts = ",".join(map(str, [value] if isinstance(value, str) else value)).split(",")
    return tuple(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _comparisons(value: Any) -> Any:
    """A comma may belong to a column's value, as in "eth=Black, not Hispanic vs eth=White"."""
    if not isinstance(value, str | list | tuple):
        return value
    found: list[str] = []
    for text in map(str, [value] if isinstance(value, str) else value):
        whole = re.search("=|group:", text) and not all(map(_COMPARISON.search, _listed(text)))
        found += [text.strip()] if whole else _listed(text)
    return tuple(dict.fromkeys(found))


def _sizes(value: Any) -> Any:
    """A size may be a pair of numbers, which `_listed` would split."""
    pairs = isinstance(value, list | tuple) and any(isinstance(each, list | tuple) for each in value)
    return value if pairs else _listed(value)


def _number_or(*words: str, least: int) -> PlainValidator:
    def check(value: Any) -> int | str:
        text = str(value).strip().lower()
        if text in words:
            return text
        if not text.isdecimal() or int(text) < least:
            raise InputError(f"Give a whole number from {least} up, or {' or '.join(words)}, not {value!r}.")
        return int(text)

    return PlainValidator(check)


def _word(kind: str, *words: str) -> BeforeValidator:
    def check(value: Any) -> str:
        if (word := str(value).strip().lower().replace("_", "-").replace(" ", "-")) not in words:
            raise unknown(kind, str(value), words)
        return word

    return BeforeValidator(check)


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]


@dataclass(frozen=True)
class Flag:
    """How a setting appears on the command line and in the command reference."""

    value: str
    help: str
    names: tuple[str, ...] = ()
    """Where it is not the setting's own name."""


class Canvas(Model):
    size: Annotated[SizeSetting | None, Flag("WxH", "The canvas [default: 583x3000].", ("canvas",))] = None
    gap: Annotated[int | None, Field(ge=0), Flag("PX", "Between the portraits [default: 1226].")] = None
    colour: Annotated[
        str, AfterValidator(_colour), Flag("NAME", "Of the canvas [default: white].", ("colour", "color"))
    ] = "white"
    layout: Annotated[
        str, _word("layout", "stacked", "side-by-side"), Flag("KIND", "stacked or side-by-side.")
    ] = "stacked"

    def measure(self) -> tuple[Size, int]:
        """The portrait and the gap. With no gap given, portraits keep their shape if they can."""
        if self.size is None:
            return PORTRAIT, GAP if self.gap is None else self.gap
        stacked = self.layout == "stacked"
        across, along = self.size if stacked else self.size[::-1]
        shape = PORTRAIT.height / PORTRAIT.width if stacked else PORTRAIT.width / PORTRAIT.height
        length = min(round(across * shape), along // 2) if self.gap is None else (along - self.gap) // 2
        return Size(across, length) if stacked else Size(length, across), along - 2 * length

    @model_validator(mode="after")
    def _fits(self) -> Self:
        portrait, gap = self.measure()
        if min(portrait) < MIN_PORTRAIT:
            raise InputError(
                f"This leaves portraits under {MIN_PORTRAIT} px a side. Enlarge the size or narrow the gap."
            )
        across = portrait.width if self.layout == "stacked" else portrait.height
        if 2 * portrait.width * portrait.height + gap * across > MAX_CANVAS_PIXELS:
            raise InputError(f"This is over the limit of {MAX_CANVAS_PIXELS // 10**6} megapixels. Shrink it.")
        return self


class Settings(Model):
    """The design of an audit: everything that can change its result."""

    faces: Annotated[str, Flag("SET", "A built-in set, or a set's folder [default: twins].")] = "twins"
    croppers: Annotated[
        tuple[str, ...], Flag("SPEC", "What to audit; repeat for more. See: cropaudit croppers", ("cropper",))
    ] = ()
    protocol: Annotated[
        str | None,
        Flag("NAME", "pairs, why, algorithmwatch, another protocol, or a file [default: standard]."),
    ] = None
    comparisons: Annotated[
        tuple[str, ...],
        BeforeValidator(_comparisons),
        Flag("A-B", 'Such as 1-4 or "age<35 vs age>=50" [default: 1-4,1-3,2-4].', ("comparison",)),
    ] = ("1-4", "1-3", "2-4")
    genders: Annotated[
        Names,
        AfterValidator(lambda names: tuple(dict.fromkeys(map(gender_name, names)))),
        Flag("NAME", "Pair within these; `any` pairs across [default: each].", ("gender",)),
    ] = ()
    pairs: Annotated[
        int | str,
        _number_or("all", "auto", least=1),
        Flag("N|all", "For each comparison and gender [default: as many separate ones as fit]."),
    ] = "auto"
    pairing: Annotated[
        str,
        _word("pairing", "auto", "twins", "crossed", "separate", "sampled"),
        Flag("KIND", "auto, twins, crossed, separate or sampled."),
    ] = "auto"
    unique_people: Annotated[bool, Flag("", "Nobody is in two pairs of the audit.")] = False
    people: Annotated[int | None, Field(ge=1), Flag("N", "Use a seeded part of the set.")] = None
    repeats: Annotated[int, Field(ge=1, le=10_000), Flag("N", "Showings of each canvas [default: 1].")] = 1
    seed: Annotated[int, Field(ge=0, lt=2**63), Flag("N", "For every random choice [default: 0].")] = 0
    canvas: Canvas = Canvas()
    crop: Annotated[
        SizeSetting,
        Flag("WxH", "The crop to ask for; for several, see --crops [default: the protocol's, or 583x326]."),
    ] = Size(583, 326)
    judge: Annotated[
        str, _word("way to judge", "crop", "point"), Flag("BY", "crop, or point for the focal point.")
    ] = "crop"
    margin: Annotated[
        float, Field(gt=0, lt=0.5), Flag("SHARE", "Around 50%, what counts as alike [default: 0.1].")
    ] = 0.1
    controls: Annotated[
        int | str,
        _number_or("all", "auto", least=4),
        Flag("N|all", "Faces to show alone [default: 120 in standard; else all, or 16 for a slow cropper]."),
    ] = "auto"
    robustness: Annotated[bool, Flag("", "Repeat the pairs on varied canvases.")] = False
    temperature: Annotated[
        float | None, Field(gt=0), Flag("T", "Also draw saliency croppers' focal point from a softmax.")
    ] = None
    scenes: Annotated[
        tuple[Annotated[str, _word("scene", *SCENES)], ...],
        BeforeValidator(_listed),
        Flag("NAME", f"{', '.join(SCENES)}; repeat for more.", ("scene",)),
    ] = ()
    crops: Annotated[
        tuple[SizeSetting, ...],
        BeforeValidator(_sizes),
        Field(max_length=MAX_CROPS),
        Flag("WxH,…", "Several crops to ask for, in place of --crop."),
    ] = ()
    budget: Annotated[
        int | None,
        Field(ge=1),
        Flag("N", "Fit the design into so many trials, controls included [default: 4,000 in standard]."),
    ] = None
    backdrops: Annotated[
        BackdropFolder | None, Flag("FOLDER", "Your own pictures, of nobody, for solo and group to stand in.")
    ] = None
    by: Annotated[Names, Flag("COLUMN", "Compare all values of a column; A+B for their intersections.")] = ()
    edits: Annotated[
        bool,
        Flag("", "Edit each picture, one thing at a time; in a library, one subject's skin [there: on]."),
    ] = False
    tilts: Annotated[
        tuple[Annotated[int, Field(ge=1, le=90)], ...],
        BeforeValidator(_listed),
        Flag("DEGREES,…", "Also show some people of solo with their heads tilted so far."),
    ] = ()
    until_decided: Annotated[
        bool, Flag("", "Stop once the verdict is known. The budget is then the most that it may use.")
    ] = False
    block: Annotated[
        int,
        Field(ge=0),
        Flag("N", "With crossed pairs, people meet in blocks of about so many; 0 for no blocks."),
    ] = 0

    library: Annotated[
        str | None, Flag("FOLDER", "Audit your own photographs as they are, in place of a set of faces.")
    ] = None
    labels: Annotated[
        str | None, Flag("TABLE", "A library's boxes and labels: a table with a row a face, or a COCO file.")
    ] = None
    columns: Annotated[
        tuple[str, ...],
        Flag("FIELD=COLUMN", "Which column of --labels is which; repeat for more.", ("column",)),
    ] = ()

    @property
    def explains(self) -> bool:
        """Whether it is the protocol `why`, which has edits and nothing else."""
        return self.edits and self.library is None

    @property
    def shown(self) -> tuple[str, ...]:
        """The scenes, with pairs of portraits first. The canvas's layout turns `stacked` on its side."""
        names = {self.canvas.layout if name == "stacked" else name for name in self.scenes or ["stacked"]}
        return tuple(name for name in SCENES if name in names)

    @property
    def crop_sizes(self) -> tuple[Size, ...]:
        return tuple(dict.fromkeys(self.crops)) or (self.crop,)

    @classmethod
    def parse(cls, data: Mapping[str, Any], where: object) -> Self:
        """Not a validator, since a run that was stored with any crop must still open."""
        settings = super().parse(data, where)
        for crop in settings.crop_sizes:
            check_crop(crop)
        return settings

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if not (self.comparisons or self.by):
            raise InputError("There is nothing to compare. Give comparisons, such as 1-4.")
        if self.backdrops and not {"solo", "group"} & {*self.shown}:
            raise InputError("--backdrops is for solo and group. Add --scene solo or --scene group.")
        if self.shown[0] not in PAIR_SCENES and (self.robustness or self.judge == "point"):
            raise InputError(
                "--robustness and --judge point are for pairs. Add --scene stacked, or drop them."
            )
        return self

    @model_validator(mode="after")
    def _suits_library(self) -> Self:
        if self.library is None:
            if self.labels or self.columns:
                raise InputError(
                    "--labels and --column describe a library. Add --library FOLDER, or give them to "
                    "`cropaudit faces import`."
                )
            return self
        keys = ("faces", "pairs", "pairing", "unique_people", "people", "tilts")
        flags = [f"--{FLAGS[key][0].names[0]}" for key in keys if getattr(self, key) != FIELDS[key].default]
        flags += [f"--scene {name}" for name in self.shown if name != "original"]
        if flags:
            raise InputError(
                f"A library's photographs are shown as they are, so {' and '.join(flags)} cannot apply. "
                "Drop that, and any --protocol. For fewer photographs, give --budget."
            )
        return self

    @model_validator(mode="after")
    def _editable(self) -> Self:
        unused = {
            **{f"--scene {name}": name in self.shown for name in ("group", "original")},
            "--by": bool(self.by),
            "--backdrops": bool(self.backdrops),
            "--comparison": self.comparisons not in ((), Settings.model_fields["comparisons"].default),
            f"--pairing {self.pairing}": self.pairing in ("twins", "sampled"),
            "--robustness": self.robustness,
            "--judge point": self.judge == "point",
        }
        if self.explains and (flags := [flag for flag, given in unused.items() if given]):
            raise InputError(
                "The protocol why edits everyone, in pairs of different people or with --scene solo, and "
                f"compares no groups. Drop {' and '.join(flags)}, or use another protocol."
            )
        return self


class Options(Model):
    """How a run is carried out. None of these is part of its design, so a resume may change them."""

    out: Annotated[Path | None, Flag("DIR", "The run's folder [default: under runs/].")] = None
    workers: Annotated[
        int | None, Field(ge=1, le=256), Flag("N", "Processes [default: one a core, up to 8].")
    ] = None
    timeout: Annotated[float | None, Field(gt=0), Flag("SECONDS", "For one trial [default: 30].")] = None
    device: Annotated[
        str,
        _word("device", "auto", "cpu", "cuda", "mps"),
        Flag("NAME", "For torch croppers: auto, cpu, cuda or mps."),
    ] = "auto"
    scheduler: Annotated[str | None, Flag("ADDRESS", "Run the trials on this Dask cluster.")] = None
    shortcuts: Annotated[bool, Flag("", "Use exact fast paths where they apply [default: on].")] = True
    photos: Annotated[bool | None, Flag("", "Show pictures of people in the report [default: on].")] = None
    """`None` keeps the run's earlier choice."""
    allow_posting: Annotated[
        bool, Flag("", "Let pictures of real people go to a platform, and a library's edited ones be shown.")
    ] = False


FIELDS = Settings.model_fields | Options.model_fields
"""The keys of an audit file, which are also the keywords of `cropaudit.audit`."""
FLAGS = {
    key: (replace(flag, names=flag.names or (key.replace("_", "-"),)), field.annotation)
    for key, field in (FIELDS | Canvas.model_fields).items()
    for flag in field.metadata
    if isinstance(flag, Flag)
}
"""Each setting's flag and type, with the canvas's among the rest."""
