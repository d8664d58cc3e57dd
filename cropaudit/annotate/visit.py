"""One person's way through the page: what they see next, and what each of their actions does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from cropaudit.annotate.answers_db import Person, Records, Task
from cropaudit.annotate.current_set import CurrentSet
from cropaudit.annotate.practice import Exercise, exercises
from cropaudit.annotate.questions import Question
from cropaudit.annotate.queue import Queue, Rules, next_condition
from cropaudit.errors import InputError
from cropaudit.tone.scales import SCALES

Range = tuple[float, float]


class Refused(InputError):
    """An answer that was not taken. The message is for the person who gave it."""


@dataclass(frozen=True)
class Progress:
    done: int
    total: int


class Visit:
    """It lasts for one request, inside one transaction.

    An action that does not fit the person's stage does nothing: it comes from a second click or an old tab.
    """

    def __init__(self, records: Records, person: Person, faces: CurrentSet, rules: Rules, now: float) -> None:
        self._records, self._set, self._rules, self._now = records, faces, rules, now
        self.person = person

    def _update(self, **changes: Any) -> None:
        self.person = replace(self.person, seen=self._now, **changes)
        self._records.save(self.person)

    def _queue(self) -> Queue:
        return Queue(self._records.people(), self._records.seats(), self._rules, self._now)

    def _offers(self, queue: Queue, most: int, person: Person | None = None) -> Sequence[Question]:
        offered = queue.offers(list(self._set.questions.values()), person or self.person)
        return list(islice((each for each in offered if self._set.question(each.key)), max(most, 0)))

    def _open(self) -> Task | None:
        return next((task for task in self._records.tasks(self.person) if task.state == "open"), None)

    def _release(self) -> None:
        if task := self._open():
            self._records.delete(task)

    def finished(self) -> list[Task]:
        """The answers and skips of this sitting."""
        tasks = self._records.tasks(self.person)
        return [task for task in tasks if task.state != "open" and task.sitting == self.person.sitting]

    def _behind(self) -> list[Task]:
        """What Undo can go back through."""
        return [task for task in self.finished() if self._set.question(task.question)]

    def last(self) -> Task | None:
        """Where Undo leads."""
        here = self.person.revisiting
        return next((task for task in reversed(self._behind()) if not here or task.id < here), None)

    def asked(self, number: int) -> tuple[Task, Question] | None:
        for task in self._records.tasks(self.person):
            if task.id == number and (question := self._set.question(task.question)):
                return task, question
        return None

    def needed(self) -> bool:
        """Whether there would be work after the tutorial. Their group is not known yet, so any may do."""
        rules, people = replace(self._rules, match_groups=False), self._records.people()
        person = replace(self.person, image_type=next_condition(people, rules)[2])
        return bool(self._offers(Queue(people, self._records.seats(), rules, self._now), 1, person))

    def consent(self) -> None:
        if self.person.stage == "consent":
            # Not at the invitation: links that nobody uses would upset the balance.
            scale, order, image_type = next_condition(self._records.people(), self._rules)
            self._update(
                stage="practice-1", consented=self._now, scale=scale, order=order, image_type=image_type
            )

    def exercise(self) -> Exercise | None:
        return exercises(SCALES[self.person.scale]).get(self.person.stage) if self.person.scale else None

    def practise(self, stage: str, marked: Range) -> None:
        if stage == self.person.stage and (exercise := self.exercise()):
            lower, upper = marked if self.person.order == "ld" else (1 - marked[1], 1 - marked[0])
            if mistake := exercise.mistake(lower, upper):
                raise Refused(mistake)
            self._update(stage="practice-2" if stage == "practice-1" else "about")

    def describe(self, own: Range | None, group: str) -> None:
        if self.person.stage == "about":
            lower, upper = own or (None, None)
            self._update(stage="work", self_lower=lower, self_upper=upper, group=group)

    def next_task(self) -> tuple[Task, Progress] | None:
        """The task that Undo went back to, the open one, or a new one. With none, the sitting ends."""
        if self.person.stage != "work":
            return None
        queue, finished, task = self._queue(), self.finished(), self._open()
        done = len(finished)
        offers = self._offers(queue, self._rules.sitting - done)
        here = self.person.revisiting
        if earlier := next((each for each in self._behind() if here and each.id >= here), None):
            self._update(revisiting=earlier.id)
            return earlier, Progress(finished.index(earlier), done + len(offers))
        self._update(revisiting=None)
        question = self._set.question(task.question) if task else None
        if task and not (question and queue.has_room(question, self.person)):
            self._records.delete(task)
            task = None
        if task:
            self._records.save(replace(task, changed=self._now))
        elif offers:
            task = self._records.assign(self.person, offers[0].key, self._now)
        else:
            self.finish()
            return None
        return task, Progress(done, done + max(len(offers), 1))

    def answer(
        self, number: int, marked: Range | None = None, same: bool | None = None, erase: bool = False
    ) -> None:
        """With no range and no yes or no, it is a skip, which keeps an earlier answer unless `erase`."""
        if not (found := self.asked(number)):
            raise Refused("This picture was put back, or has left the set. Reload the page to go on.")
        task, question = found
        skipped = marked is None and same is None
        if (marked if question.is_pair else same) is not None:
            raise Refused("That answer does not fit the question. Reload the page to go on.")
        if erase or not (skipped and task.state == "answered"):
            lower, upper = marked or (None, None)
            answered = replace(task, state="answered", changed=self._now, lower=lower, upper=upper, same=same)
            self._records.save(replace(answered, state="skipped") if skipped else answered)
        if self.person.revisiting == number:
            self._update(revisiting=number + 1)  # `next_task` takes the first from there on.

    def undo(self, number: int) -> None:
        """Go back one picture. Its answer stays until another replaces it, or it is erased."""
        if self.person.stage in ("work", "survey") and (last := self.last()) and last.id == number:
            self._update(stage="work", revisiting=number)

    def finish(self) -> None:
        if self.person.stage == "work":
            self._release()
            self._update(stage="survey" if self.finished() else "done", revisiting=None)

    def survey(self, confidence: int | None, comfort: int | None) -> None:
        if self.person.stage == "survey":
            before = self.person
            self._update(
                stage="done", confidence=confidence or before.confidence, comfort=comfort or before.comfort
            )

    def more_to_do(self) -> bool:
        return bool(self._offers(self._queue(), 1))

    def _rest_left(self) -> float:
        last = max((task.changed for task in self.finished()), default=0)
        return max(last + self._rules.rest_minutes * 60 - self._now, 0)

    def must_rest(self) -> float:
        """The seconds until this person may go on."""
        return self._rest_left() if len(self.finished()) >= self._rules.sitting else 0

    def resume(self) -> None:
        """After a rest this begins a new sitting; before it, the old one goes on if it has room."""
        if self.person.stage == "done" and not self.must_rest():
            self._update(stage="work", sitting=self.person.sitting + (not self._rest_left()))

    def leave(self) -> None:
        self._records.delete(self.person)
