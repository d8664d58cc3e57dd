"""The chart of who is cut out of a library's photographs, and the gallery of the worst crops."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cropaudit.core.fate import Fate
from cropaudit.core.geometry import Box
from cropaudit.core.survey import carried
from cropaudit.faces.portraits import Portraits
from cropaudit.phrases import count
from cropaudit.report import library_words as words
from cropaudit.report.chart import BLUE, GREY, PURPLE, TEAL, Chart, Mark, Source, share_axis
from cropaudit.report.examples import Plate, scaled, shot
from cropaudit.report.method_words import credit
from cropaudit.runs.record import Record
from cropaudit.stats.library import BETTER_COLUMNS, mend_table
from cropaudit.stats.results import Finding
from cropaudit.stats.study import Study

_WORST, _SIDE = 6, 1000


def who_is_cut(findings: Sequence[Finding], source: Source) -> Iterator[Chart]:
    if not (said := words.who_is_cut(findings)):
        return
    own = {each.cropper: figures for each in findings if (figures := words.counted(each))}
    fullest = max(own.values(), key=lambda figures: figures["crops"])
    rows = sorted((fullest["references"] | own).items(), key=lambda row: words.rank(row[1]))
    marks = [
        Mark(
            name,
            figures[key],
            figures[f"{key}_ci"],
            series,
            colour=colour if name in own else GREY,
            note="" if name in own else "for reference",
            strong=name in own,
            facts={"crops": figures["crops"]},
        )
        for name, figures in rows
        for (key, series), colour in zip(words.SHARES.items(), (PURPLE, TEAL, BLUE), strict=True)
    ]
    axis = share_axis(mark.value or 0 for mark in marks)
    yield Chart(
        "who-is-cut",
        "bars",
        said.claim,
        f"Shorter bars are better. {words.REFERENCES}",
        source([]),
        marks,
        axis,
    )


def gallery(record: Record, study: Study, portraits: Portraits) -> Iterator[Plate]:
    """The avoidable crops that cut the most subjects, one for each photograph."""
    assert record.survey
    worst = mend_table(study).drop_duplicates("photo").head(_WORST)
    for number, case in enumerate(worst.to_dict("records"), 1):
        own = shot(record, study, portraits, case["trial"])
        better = Box(*(case[side] for side in BETTER_COLUMNS))
        better = carried(better, record.survey.photos[case["photo"]].size, own.scene.size)
        cut = (face for face, fate in own.cast.values() if fate != Fate.WHOLE)
        ringed = replace(own, lost=tuple(own.scene.face_box(portraits.boxes[face], 0) for face in cut))
        scale = min(1, _SIDE / max(own.posted.size))
        panels = {"The photograph": ringed.marked(scale)}
        for label, box in (("As cropped", own.crop), ("A better crop", better)):
            panels |= {label: scaled(own.posted.crop(box.corners), scale)} if box else {}
        told = (
            f"At {case['crop']}, {study.cropper} kept {case['whole']} of "
            f"{count(case['subjects'], 'subject')} whole, and could have kept {case['could_keep']}"
        )
        yield Plate(
            f"worst-{number}",
            told,
            panels,
            "This is one of the worst cases, and is not typical. The yellow frame is the crop, and a ring "
            "marks a subject who was lost or cut.",
            credit(record.faces.info, [], [record.faces.faces[face] for face, _ in own.cast.values()]),
            f"A photograph, its crop and a better crop. {told}.",
            file=case["file"],
        )
