"""`run.json`: all that a run was made from, so that it can be scored again or resumed exactly."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, GetPydanticSchema, PlainSerializer, TypeAdapter, ValidationError

from cropaudit.core.edit import Editing
from cropaudit.core.face import Face, FaceSet, SetInfo
from cropaudit.core.group import Contrast, Group
from cropaudit.core.library import Skipped
from cropaudit.core.survey import Survey
from cropaudit.croppers.base import CropperInfo
from cropaudit.design.audit_file import protocol_names
from cropaudit.design.rerun_command import flat
from cropaudit.design.settings import Settings
from cropaudit.errors import InputError, invalid
from cropaudit.faces.label_sources import MEASURED
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import BUILTIN
from cropaudit.files import read_json, write_json
from cropaudit.migrations.runs import current_record
from cropaudit.scenes.kinds import AnyScene
from cropaudit.scrubbing import shareable

FORMAT = 3
_VERSION = "the version of "
_OTHER = {"faces": "the face set's pictures or labels differ", "backdrops": "the backdrops' pictures differ"}
_LIBRARIES = (
    "cropaudit",
    "numpy",
    "pandas",
    "pillow",
    "opencv-python-headless",
    "scipy",
    "pyvips",
    "smartcrop",
    "torch",
    "timm",
    "playwright",
)


@dataclass(frozen=True)
class _Names:
    a: str
    b: str
    ordered: bool = False


_StoredContrast = Annotated[
    Contrast,
    GetPydanticSchema(lambda _, schema_of: schema_of(_Names)),
    AfterValidator(lambda names: Contrast(Group.named(names.a), Group.named(names.b), names.ordered)),
    PlainSerializer(lambda contrast: _Names(contrast.a.name, contrast.b.name, contrast.ordered), _Names),
]


@dataclass(frozen=True)
class RecordedSet:
    info: SetInfo
    folder: str | None
    """`None` for a built-in set."""
    size: int
    faces: tuple[Face, ...]
    """The faces used. Pairs and trials refer to them by position."""

    def faceset(self) -> FaceSet:
        folder = BUILTIN[self.info.name] if self.folder is None else Path(self.folder)
        return FaceSet(self.info, self.faces, folder, builtin=self.folder is None)


@dataclass(frozen=True)
class Record:
    id: str
    created: str
    """UTC, in ISO 8601."""
    settings: Settings
    command: str
    """Empty where a cropper was an object in a program, which no command can name."""
    croppers: tuple[CropperInfo, ...]
    contrasts: tuple[_StoredContrast, ...]
    layouts: tuple[AnyScene, ...]
    """The scenes. A trial's `variant` is the number of one."""
    libraries: dict[str, str]
    faces: RecordedSet
    paths: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each cropper, how many stored trials took each path: `one_pass` or `plain`."""
    photos: bool = True
    """Whether reports may show the pictures of a user's own set."""
    editing: Editing | None = None
    """What the edits did to the pictures, in a run of the protocol `why`."""
    survey: Survey | None = None
    """In a run on a library, whose `faces` are its subjects."""
    allow_posting: bool = False
    """Whether a library's edited photographs may be shown or exported."""

    @property
    def may_show(self) -> bool:
        """Whether its people may be seen in the pictures that the cropper was given."""
        return self.faces.info.may_edit or self.settings.shown == ("original",)

    @property
    def own_pictures(self) -> bool:
        """Whether its scenes show pictures of the user's: faces or backdrops."""
        return self.faces.folder is not None or self.settings.backdrops is not None

    def as_shared(self) -> "Record":
        """With specs as a report prints them. A run keeps their paths, so that `--out` alone resumes it."""
        protocol = self.settings.protocol
        shared = {
            "croppers": tuple(map(shareable, self.settings.croppers)),
            "protocol": protocol and shareable(protocol),
        }
        return replace(self, settings=self.settings.model_copy(update=shared))

    def without_file_names(self, folder: str) -> "Record":
        """For an archive of a library, where a file's name or a face's may tell who is in it."""
        if not (survey := self.survey):
            return self
        people, files = dict[str, str](), dict[str, str]()
        faces = {
            face.id: replace(
                face,
                id=f"face-{number}",
                file=files.setdefault(face.file, f"{len(files) + 1}.png"),
                identity=people.setdefault(face.identity, f"person-{len(people) + 1}"),
            )
            for number, face in enumerate(self.faces.faces, 1)
        }
        if editing := survey.editing:
            left_out = tuple(replace(each, face=faces[each.face].id) for each in editing.left_out)
            editing = replace(editing, left_out=left_out)
        skipped, unmatched = (
            (Skipped("", "Not told."),) * len(own) for own in (survey.skipped, survey.unmatched)
        )
        paths = {"library": folder, "labels": self.settings.labels and "labels.csv"}
        info = self.faces.info
        if self.settings.labels:
            info = replace(info, labels=info.labels.replace(Path(self.settings.labels).name, "labels.csv"))
        return replace(
            self,
            settings=self.settings.model_copy(update=paths),
            faces=replace(self.faces, info=info, faces=tuple(faces.values())),
            survey=replace(survey, skipped=skipped, unmatched=unmatched, editing=editing),
        )

    def portraits(self) -> Portraits:
        """Raises `InputError` if the pictures have gone or changed."""
        shown = self.settings.shown
        cut_out = bool({"solo", "group"} & {*shown})
        made = Portraits.of(
            self.faces.faceset(), cut_out, "original" in shown and not self.survey, self.settings.edits
        )
        return made.with_backdrops(self.settings.backdrops.paths()) if self.settings.backdrops else made


_ADAPTER = TypeAdapter(Record)


def read_record(folder: Path) -> Record:
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(
            f"{folder} is not a run: it has no run.json. Give a folder that `cropaudit run` made."
        )
    try:
        record = _ADAPTER.validate_python(current_record(read_json(path, FORMAT)))
    except ValidationError as error:
        raise invalid(error, f"{path} is damaged") from None
    return replace(
        record,
        command=shareable(record.command),
        croppers=tuple(each.as_shared() for each in record.croppers),
    )


def write_record(folder: Path, record: Record) -> None:
    write_json(folder / "run.json", {"format": FORMAT, **_ADAPTER.dump_python(record, mode="json")})


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return versions


def design(settings: Settings) -> dict[str, Any]:
    """The settings as plain values, with no path in them."""
    checksums = settings.backdrops and " ".join(each[:12] for each in settings.backdrops.checksums)
    protocol = settings.protocol if settings.protocol in protocol_names() else None
    plain = {
        key: value for key, value in flat(settings).items() if key not in ("library", "labels", "columns")
    }
    plain |= {"faces": None, "croppers": [], "backdrops": checksums, "protocol": protocol}
    return plain | ({} if settings.library is None else {"library": True})


def versions(croppers: Sequence[CropperInfo]) -> dict[str, Any]:
    return {"croppers": [each.name for each in croppers]} | {
        _VERSION + each.name: each.version for each in croppers
    }


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, str]:
    """Between two designs: each key that differs, with a phrase that says how."""
    return {
        key: _OTHER.get(key, f"{key} was {before.get(key)!r}, now {after.get(key)!r}")
        for key in {**before, **after}
        if before.get(key) != after.get(key)
        and ((key in before and key in after) or not key.startswith(_VERSION))
    }


def changes_since(
    record: Record, settings: Settings, faces: FaceSet, croppers: Sequence[CropperInfo]
) -> dict[str, str]:
    """What keeps an audit from being the continuation of a stored run."""
    then, now = design(record.settings) | versions(record.croppers), design(settings) | versions(croppers)
    changes = {key: how for key, how in differences(then, now).items() if key != "protocol"}

    def stated(face: Face) -> tuple[object, ...]:
        category = None if record.survey and face.label_source.startswith(MEASURED) else face.category
        return face.box, face.identity, face.gender, category, face.group, face.age, face.extra

    current = {face.id: face for face in faces.faces}
    same = len(current) == record.faces.size and all(
        (own := current.get(face.id)) and stated(own) == stated(face) and own.sha256 in ("", face.sha256)
        for face in record.faces.faces
    )
    what = "the library's photographs or labels differ" if record.survey else _OTHER["faces"]
    return changes if same else changes | {"faces": what}
