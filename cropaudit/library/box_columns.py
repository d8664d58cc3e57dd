"""The columns of a table that give boxes, in any of the usual conventions."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from cropaudit.columns import flag, meanings
from cropaudit.core.geometry import Box, Size
from cropaudit.errors import InputError, unknown
from cropaudit.tables import MISSING, Table, header_key

FORMATS = {
    "xywh": "left, top, width, height",
    "xyxy": "left, top, right, bottom",
    "cxcywh": "the centre's x and y, width, height",
    "yxyx": "top, left, bottom, right",
}
SIDES = ("left", "top", "width", "height", "right", "bottom")
NAMES = ("box", *SIDES, "box_format", "box_of")
"""What `--column` may say about boxes. The last two take a value in place of a header."""
_LAYOUTS = {
    # Corners come first: beside them, a width and a height are often the picture's.
    "left top right bottom": ("xyxy",),
    "xmin ymin xmax ymax": ("xyxy",),
    "minx miny maxx maxy": ("xyxy",),
    "x0 y0 x1 y1": ("xyxy",),
    "x1 y1 x2 y2": ("xyxy",),
    "x y x2 y2": ("xyxy",),
    **{f"{corner} width height": ("xywh",) for corner in ("left top", "xmin ymin", "x0 y0", "x1 y1")},
    **{f"{centre} width height": ("cxcywh",) for centre in ("xcenter ycenter", "centerx centery", "cx cy")},
    "x y width height": ("xywh", "cxcywh"),
}
_WORDS = sorted({"w", "h", *" ".join(_LAYOUTS).split()}, key=lambda word: (-len(word), word))
_SIDE = re.compile(rf"(?:(.*?)[_.]|(b?box|face))??({'|'.join('_?'.join(word) for word in _WORDS)})")
_UNIT = re.compile(r"_?[(\[].*[)\]]$|_(px|pixels?|norm\w*|rel\w*)$")
_WHOLE_BOX = re.compile(r"(.*[_.])?(b?box|bounding_?box|facebox|rect(angle)?)([_.].*)?")
_NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?")
_FRAME = {side: [f"(image|img|picture|photo|original)[_.]?({side}|{side[0]})"] for side in Size._fields}
_MOST = 10**6

Numbers = tuple[float, ...]
_Layout = tuple[tuple[str, ...], tuple[str, ...]]
"""The columns of a box, and the formats that their names allow."""


@dataclass(frozen=True)
class BoxColumns:
    columns: tuple[str, ...]
    """Those of the box, and then any others that are about boxes and not people."""
    numbers: Mapping[object, Numbers]
    """For each row that has a box."""
    formats: tuple[str, ...]
    """Those that the headers allow."""
    of: str
    """`face` or `person`, if the table or the user says which."""
    shares: bool
    frames: Mapping[object, Size] = field(default_factory=dict)
    """The size of the picture on which each row's box was drawn, where the table gives it."""

    def box(self, row: object, form: str, size: Size) -> Box:
        a, b, c, d = self.numbers[row]
        left, top, right, bottom = {
            "xywh": (a, b, a + c, b + d),
            "xyxy": (a, b, c, d),
            "cxcywh": (a - c / 2, b - d / 2, a + c / 2, b + d / 2),
            "yxyx": (b, a, d, c),
        }[form]
        frame = Size(1, 1) if self.shares else self.frames.get(row, size)
        across, down = size.width / frame.width, size.height / frame.height
        x, y = round(left * across), round(top * down)
        width, height = round(right * across) - x, round(bottom * down) - y
        return Box(x, y, width or int(right > left), height or int(bottom > top))


def box_columns(table: Table, chosen: Mapping[str, str]) -> BoxColumns | None:
    """None for a table that has labels and no boxes."""
    for name, known in (("box_format", FORMATS), ("box_of", ("face", "person"))):
        if name in chosen and chosen[name] not in known:
            raise unknown(name, chosen[name], known, "Correct --column.")
    if not (found := _find(table, chosen)):
        return None
    name, layouts = found
    columns, formats = layouts[name]
    if len(columns) == 1:
        numbers, formats = _from_text(table, columns[0])
        formats = tuple(form for form in FORMATS if form in name.split("_")) or formats
    else:
        numbers = _from_columns(table, columns)
    numbers = {row: sides for row, sides in numbers.items() if any(sides)}  # WIDER FACE's way to say nobody.
    shares = all(abs(side) < 2 for sides in numbers.values() for side in sides)
    if formats == _LAYOUTS["x y width height"] and not shares:
        formats = formats[:1]  # Only as shares, in YOLO's way, are x and y often the centre.
    frame = meanings(table, {f"image_{side}": patterns for side, patterns in _FRAME.items()}, {})
    sizes = zip(
        table.cells.index, *(table.numbers(column, 0, _MOST) for column in frame.values()), strict=True
    )
    return BoxColumns(
        (*columns, *frame.values(), *(column for others, _ in layouts.values() for column in others)),
        numbers,
        (chosen["box_format"],) if "box_format" in chosen else formats,
        chosen.get("box_of") or ("face" if "face" in name else "person" if "person" in name else ""),
        shares,
        {
            row: Size(*map(round, size))
            for row, *size in sizes
            if len(size) == 2 and all(x >= 1 for x in size)
        },
    )


def _sides(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each prefix, such as `face` in `face_x`, the names that have it, by the side that they give."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if match := _SIDE.fullmatch(_UNIT.sub("", header_key(name)).replace("centre", "center")):
            side = match[3].replace("_", "")
            found[match[1] or match[2] or ""][{"w": "width", "h": "height"}.get(side, side)] = name
    return found


def _layout(sides: Mapping[str, str]) -> _Layout | None:
    for layout, formats in _LAYOUTS.items():
        if set(layout.split()) <= sides.keys():
            return tuple(sides[side] for side in layout.split()), formats
    return None


def _find(table: Table, chosen: Mapping[str, str]) -> tuple[str, dict[str, _Layout]] | None:
    """The name of the box to use, and every box of the table by its name."""
    if chosen.get("box") == "":
        return None
    sides = _sides(table.cells.columns)
    if named := meanings(table, {}, {side: chosen[side] for side in SIDES if side in chosen}):
        usual = {side: column for side, column in sides[""].items() if side in SIDES and side not in chosen}
        sides = {"": named if _layout(named) else usual | named}
    found = {prefix: layout for prefix, own in sides.items() if (layout := _layout(own))}
    for column in () if named else table.cells.columns:
        cells = (cell for cell in table.cells[column] if cell.casefold() not in MISSING)
        if column == chosen.get("box") or (_WHOLE_BOX.fullmatch(column) and _is_list(next(cells, ""))):
            found[column] = (column,), ()
    if wanted := chosen.get("box"):
        if not (fitting := [name for name in found if wanted in (name, *found[name][0])]):
            raise unknown(f"column of {table.path}", wanted, table.cells.columns, "Correct --column.")
    else:
        fitting = [name for name in found if "face" in name] or list(found)
    if len(fitting) > 1:
        flags = " or ".join(flag("box", found[name][0][0]) for name in fitting)
        raise InputError(
            f"{table.path} has {len(fitting)} boxes in each row. Say which is the face's: {flags}"
        )
    if fitting:
        return fitting[0], found
    partial = (own for own in sides.values() if named or len(own.keys() - _FRAME.keys()) > 1)
    if parts := [name for own in partial for name in own.values()]:
        raise InputError(
            f"{table.path} has only a part of a box: {', '.join(parts)}. Name its columns left, top, width "
            "and height, or say which they are, as in --column left=HEADER. For no boxes, add --column box="
        )
    return None


def _is_list(cell: str) -> bool:
    return len(_NUMBER.findall(cell)) > 1 and not re.fullmatch(r"[-\d]+,\d+", cell)


def _from_columns(table: Table, columns: tuple[str, ...]) -> dict[object, Numbers]:
    numbers: dict[object, Numbers] = {}
    values = (table.numbers(column, -_MOST, _MOST) for column in columns)
    for row, *sides in zip(table.cells.index, *values, strict=True):
        if not any(empty := list(map(math.isnan, sides))):
            numbers[row] = tuple(sides)
        elif not all(empty):
            problem = "The box lacks this number. Fill it in, or clear all four for a picture of nobody."
            raise table.error(row, columns[empty.index(True)], problem)
    return numbers


def _from_text(table: Table, column: str) -> tuple[dict[object, Numbers], tuple[str, ...]]:
    numbers: dict[object, Numbers] = {}
    formats: tuple[str, ...] = ()
    for row, cell in table.words(column).items():
        if cell.strip("[](){}").casefold() in MISSING:
            continue
        try:
            numbers[row], allowed = _parse(cell)
        except (ValueError, TypeError, SyntaxError, AttributeError, RecursionError):
            problem = f"Found {cell[:80]!r}. Write one box as four numbers, such as [10, 20, 60, 80]."
            raise table.error(row, column, problem) from None
        if (formats := formats or allowed) != allowed:
            raise table.error(row, column, "The rows above write their boxes in another way. Keep to one.")
    return numbers, formats or ("xywh",)


def _parse(cell: str) -> tuple[Numbers, tuple[str, ...]]:
    formats: tuple[str, ...] = ("xywh", "xyxy")
    if cell.startswith("{"):
        given = ast.literal_eval(re.sub(r"\b(true|false|null)\b", "None", cell))
        if not (layout := _layout(_sides(map(str, given.keys()))[""])):
            raise ValueError(cell)
        sides, formats = [float(given[key]) for key in layout[0]], layout[1]
    else:
        sides = list(map(float, _NUMBER.findall(cell)))
    if len(sides) != 4 or not all(abs(side) <= _MOST for side in sides):
        raise ValueError(cell)
    return tuple(sides), formats
