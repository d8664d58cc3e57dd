"""`--by COLUMN`: every value of a column against every other."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from cropaudit import progress
from cropaudit.core.face import Face
from cropaudit.core.group import Group, lighter_than
from cropaudit.core.trait import Trait, cell, number
from cropaudit.design.comparison_text import group_of, known_column
from cropaudit.errors import InputError

MAX_GROUPS, FEWEST_PEOPLE = 12, 5
_MAX_NUMBERS = 6
"""A column with more different numbers than this is split into thirds."""


def comparisons_by(text: str, faces: Sequence[Face]) -> list[tuple[Group, Group]]:
    """`text` is a column or, for their intersections, several joined by +."""
    choices = [_choices(known_column(name, faces), faces) for name in text.split("+")]
    how = 'Name the groups yourself, as in --comparison "age<35 vs age>=50".'
    if (possible := math.prod(map(len, choices))) > 20 * MAX_GROUPS:
        raise InputError(f"--by {text} makes {possible:,} groups, over the limit of {MAX_GROUPS}. {how}")
    groups = [group_of([t for traits in each for t in traits], faces) for each in itertools.product(*choices)]
    people = {group: len({face.identity for face in faces if group.holds(face)}) for group in groups}
    groups = [group for group in groups if people[group] >= FEWEST_PEOPLE]
    if not 2 <= len(groups) <= MAX_GROUPS:
        raise InputError(
            f"--by {text} needs 2 to {MAX_GROUPS} groups of at least {FEWEST_PEOPLE} people, and finds "
            f"{len(groups)}. {how}"
        )
    if few := [f"{group} ({found})" for group, found in people.items() if 0 < found < FEWEST_PEOPLE]:
        progress.notice(f"--by {text} leaves out groups of under {FEWEST_PEOPLE} people: {', '.join(few)}.")
    return [(b, a) if lighter_than(b, a) else (a, b) for a, b in itertools.combinations(groups, 2)]


def _choices(column: str, faces: Sequence[Face]) -> list[list[Trait]]:
    cells = [value for face in faces if (value := cell(face, column))]
    values, numbers = (
        sorted({value.casefold(): value for value in reversed(cells)}.values()),
        list(map(number, cells)),
    )
    if len(values) <= _MAX_NUMBERS or np.isnan(numbers).any():
        return [[Trait(column, "=", value)] for value in values]
    low, high = (f"{each:.12g}" for each in np.quantile(numbers, [1 / 3, 2 / 3], method="higher"))
    middle = [Trait(column, ">=", low), Trait(column, "<", high)]
    return [[Trait(column, "<", low)], middle, [Trait(column, ">=", high)]]
