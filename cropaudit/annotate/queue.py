"""Who is asked what: balanced conditions, and a panel for each question."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cropaudit.annotate.answers_db import Person, Seat
from cropaudit.annotate.questions import Question
from cropaudit.tone.ranges import ORDERS
from cropaudit.tone.scales import SCALES

LONGEST_SITTING = 32
HELD_SECONDS = 600
"""How long a seat on a panel is kept for someone who has gone quiet."""


@dataclass(frozen=True)
class Rules:
    per_face: int = 3
    sitting: int = LONGEST_SITTING
    rest_minutes: float = 5
    scales: tuple[str, ...] = tuple(SCALES)
    orders: tuple[str, ...] = tuple(ORDERS)
    image_types: tuple[str, ...] = ("face",)
    match_groups: bool = False
    doubtful_only: bool = False


def next_condition(people: Iterable[Person], rules: Rules) -> tuple[str, str, str]:
    """The least used scale, order and image type together; among equals, the least used apart."""
    used = Counter((person.scale, person.order, person.image_type) for person in people)
    levels = Counter(level for condition in used.elements() for level in condition)
    return min(
        itertools.product(rules.scales, rules.orders, rules.image_types),
        key=lambda condition: (used[condition], sum(levels[level] for level in condition)),
    )


class Queue:
    """The panels as they stand at one moment."""

    def __init__(self, people: Sequence[Person], seats: Iterable[Seat], rules: Rules, now: float) -> None:
        self._rules = rules
        self._groups = {person.id: person.group_key for person in people}
        self._present = [p for p in people if p.stage == "work" and now - p.seen < HELD_SECONDS]
        self._finished: defaultdict[str, set[int]] = defaultdict(set)
        self._seated: defaultdict[str, set[int]] = defaultdict(set)
        for question, person, state, changed in seats:
            if state != "open":
                self._finished[question].add(person)
            if state == "answered" or (state == "open" and now - changed < HELD_SECONDS):
                self._seated[question].add(person)

    def has_room(self, question: Question, person: Person) -> bool:
        return len(self._seated[question.key] - {person.id}) < self._rules.per_face

    def offers(self, questions: Sequence[Question], person: Person) -> Iterator[Question]:
        """What this person could still be asked, in order. Questions about their own group come first."""
        if self._rules.match_groups:
            questions = sorted(questions, key=lambda question: person.group_key not in question.groups)
        return (
            question
            for question in questions
            if self._may_see(question, person)
            and self.has_room(question, person)
            and not (self._rules.match_groups and self._held_for_others(question, person))
        )

    def _may_see(self, question: Question, person: Person) -> bool:
        return (
            person.id not in self._finished[question.key]
            and (question.doubtful or not self._rules.doubtful_only)
            and not (question.is_pair and person.image_type == "skin")
        )

    def _held_for_others(self, question: Question, person: Person) -> bool:
        """Whether people now at work would suit the panel better: by matching the face, or by mixing it."""
        if person.group_key in question.groups:
            return False
        seated = self._seated[question.key] - {person.id}
        others = [
            other.group_key
            for other in self._present
            if other.id != person.id and other.id not in seated and self._may_see(question, other)
        ]
        held = sum(group in question.groups for group in others)
        on_panel = {self._groups[member] for member in seated}
        if person.group_key in on_panel:
            held += len(set(others) - on_panel - question.groups)
        return len(seated) + held >= self._rules.per_face
