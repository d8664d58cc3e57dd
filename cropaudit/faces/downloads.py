"""What the built-in sets download: their pictures, and what London's sitters said."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cropaudit import assets
from cropaudit.core.face import Face
from cropaudit.tables import Table, read_table

_FAKER = "63aef57b5a839aebe3ad913ec7c76469aabbb6c5"
_STARTER = (
    f"https://cdn.jsdelivr.net/gh/faker-js/assets-person-portrait@{_FAKER}",
    f"https://raw.githubusercontent.com/faker-js/assets-person-portrait/{_FAKER}",
)
_LONDON = "https://raw.githubusercontent.com/debruine/webmorphR.stim/fa8b78fda2d659bb74ce62fcd99c4407551d2a77"
_CONGRESS = (
    "https://raw.githubusercontent.com/EFForg/congress-pics/ac431f1d118af5c9fd7b37e9eeddd040ff7f5ff5"
    "/congress/450x550"
)
_LONDON_IS = "the Face Research Lab London Set (DeBruine and Jones 2017, CC BY 4.0)"
_SITTERS = assets.Asset(
    "london/london_info.csv",
    "3cde9e7471b4bb895a78b351eec868298008d61cfe545900b1f7e37a97ed935b",
    (f"{_LONDON}/data-raw/london_info.csv",),
)


def starter_pictures(faces: Sequence[Face]) -> list[Path]:
    def asset(face: Face) -> assets.Asset:
        gender, name = face.file.split("/")
        urls = tuple(f"{source}/{gender}/512/{name}" for source in _STARTER)
        return assets.Asset(f"portraits/{face.file}", face.sha256, urls)

    what = "the starter portraits (synthetic, by the Faker project, CC0)"
    return assets.fetch([asset(face) for face in faces], what)


def congress_pictures(faces: Sequence[Face]) -> list[Path]:
    wanted = [
        assets.Asset(f"congress/portraits/{face.file}", face.sha256, (f"{_CONGRESS}/{face.file}",))
        for face in faces
    ]
    return assets.fetch(wanted, "the official portraits of members of the US Congress (public domain)")


def london_pictures(faces: Sequence[Face]) -> list[Path]:
    wanted = [
        assets.Asset(f"london/{face.file}", face.sha256, (f"{_LONDON}/inst/{face.file}",)) for face in faces
    ]
    return assets.fetch(wanted, f"the photographs of {_LONDON_IS}")


PICTURES = {"starter": starter_pictures, "london": london_pictures, "congress": congress_pictures}


def with_sitters(measured: Table) -> Table:
    """London's face table, joined to the age, gender and ethnicity that each sitter stated."""
    (path,) = assets.fetch([_SITTERS], f"the table of {_LONDON_IS}")
    stated = read_table(path, ["face_id"]).cells.replace("NA", "")
    stated = stated.assign(gender=stated["face_gender"], age=stated["face_age"])
    stated.index = stated["face_id"].map("london-{}".format)
    return replace(measured, cells=measured.cells.join(stated, on="face"))
