"""A set's make-up, designs and rejections as plain text for a terminal."""

from collections.abc import Iterable, Sequence

from cropaudit.core.face import Face, SetInfo
from cropaudit.facebuild.rejections import FILE, Rejection
from cropaudit.phrases import count, gender_noun, percent
from cropaudit.report.composition import Composition, DesignFit
from cropaudit.tone.scales import CATEGORY_TYPES

_MOST_LISTED, _MOST_NOTES = 20, 8


def makeup_text(info: SetInfo, makeup: Composition) -> str:
    heads = [
        "category",
        *(gender_noun(g) if g in ("female", "male") else g or "unstated" for g in makeup.genders),
    ]
    rows = [
        [
            f"{category} ({CATEGORY_TYPES[category]})" if category else "none",
            *(count(cell.people) for cell in cells),
            count(sum(cell.faces for cell in cells)),
            count(sum(cell.doubtful for cell in cells)),
        ]
        for category, cells in makeup.rows().items()
    ]
    people = count(makeup.people, "person", "people")
    lines = [
        f"{info.name}: {count(makeup.faces, 'face')} of {people} ({info.kind})",
        "",
        "People by category and gender",
        *_table([[*heads, "faces", "doubtful"], *rows], left=1),
        "",
        f"Labels: {_tally(makeup.label_sources)}",
        *([f"Groups: {_tally(makeup.groups)}"] if makeup.groups else []),
        f"Licence: {info.licence or 'not stated'}",
        *filter(None, [info.credit]),
    ]
    return _printable(lines)


def rejections_text(makeup: Composition, rejections: Sequence[Rejection]) -> str:
    """The tally, the misses by group and any warnings. `rejections` are listed one by one."""
    lines = []
    if makeup.rejected:
        lines += ["", f"Left out: {_tally(makeup.rejected)}"]
        lines += [f"  {one.source}: {one.reason} ({one.detail})" for one in rejections[:_MOST_LISTED]]
        lines += [f"  and {len(rejections) - _MOST_LISTED:,} more, in {FILE}"] * (
            len(rejections) > _MOST_LISTED
        )
    if makeup.misses:
        rows = [[one.name, f"{one.missed:,} of {one.pictures:,}", percent(one.rate)] for one in makeup.misses]
        lines += ["", "Missed by the detector (no face, several faces, too small)", *_table(rows, left=1)]
        lines += [f"  {gap.sentence}" for gap in makeup.gaps]
    lines += [line for warning in makeup.warnings for line in ("", f"Warning: {warning}")]
    return _printable(lines)


def notes_text(faces: Sequence[Face], dropped: Sequence[str]) -> str:
    """What a user should know about faces that were kept, and about any that the set has lost."""
    notes = [f"  {face.source}: {note}" for face in faces if (note := face.extra.get("notes"))]
    notes.sort(key=lambda note: "no tone" not in note)
    lines = ["", "Kept, with a note", *notes[:_MOST_NOTES]] if notes else []
    lines += [f"  and {len(notes) - _MOST_NOTES:,} more, in the `notes` column"] * (len(notes) > _MOST_NOTES)
    if dropped:
        lines += ["", f"No longer in the set: {', '.join(dropped[:_MOST_NOTES])} ({len(dropped):,} in all)"]
    return _printable(lines)


def designs_text(designs: Sequence[DesignFit]) -> str:
    return _printable(
        ["", "Designs", *_table([[one.flags or one.name, one.outcome] for one in designs], left=2)]
    )


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({number:,})" for name, number in counts.items())


def _table(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "".join(
            f"  {cell:{'<' if index < left else '>'}{width}}"
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _printable(lines: Iterable[str]) -> str:
    """A file's name may hold control characters, which a terminal would obey."""
    return "".join("".join(c if c.isprintable() else "?" for c in line) + "\n" for line in lines)
