"""Unlearning from start to finish: hold people out, train on the others, and audit before and after."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from cropaudit import progress
from cropaudit.core.face import FaceSet
from cropaudit.core.group import DARKER, LIGHTER
from cropaudit.croppers.unlearned import KIND, Origin, SplitNetwork, write_layers
from cropaudit.design.audit_file import load_audit
from cropaudit.design.trial_plan import Plan, plan_for
from cropaudit.errors import InputError
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.files import sha256
from cropaudit.phrases import count
from cropaudit.stats.remedy import HeldOut
from cropaudit.unlearn.evaluation import held_out
from cropaudit.unlearn.features import cover, frozen
from cropaudit.unlearn.labels import LABELS
from cropaudit.unlearn.pictures import TURNS, training_trials
from cropaudit.unlearn.training import Shelf, train

FEWEST_PEOPLE, MOST_HELD_OUT = 12, 120
_MOST_BYTES = 4_000_000_000


class Unlearning:
    """The network is open. `budget` is the number of pictures to train on, and of trials in each audit."""

    def __init__(self, network: SplitNetwork, faces: str, seed: int, budget: int, workers: int) -> None:
        self._network, self._seed, self._budget, self._workers = network, seed, budget, workers
        own = load_faces(faces)
        tones = [len({face.identity for face in own.faces if tone.holds(face)}) for tone in (LIGHTER, DARKER)]
        if min(tones) < FEWEST_PEOPLE:
            raise InputError(
                f"To train on some people and test on others takes {FEWEST_PEOPLE} with lighter skin and "
                f"{FEWEST_PEOPLE} with darker. {own.info.name} has {tones[0]} and {tones[1]}. "
                "Use a set with more people."
            )
        # `--people` takes the tones equally, so asking for more would leave none of a rare one to train on.
        people = min(len({face.identity for face in own.faces}) // 2, *tones, MOST_HELD_OUT)
        plan = self._plan(own, faces, people, seed)
        self._audits = [(own, plan)]
        london = load_faces("london")
        if {face.key for face in own.faces}.isdisjoint(face.key for face in london.faces):
            self._audits.append((london, self._plan(london, "london", None, seed)))
        for faceset, each in self._audits:  # Whatever cannot be had is refused now, and not after training.
            each.trials()
            Portraits.of(faceset, cut_out=True)
        tested = {face.identity for face in plan.faces}
        self._training = replace(own, faces=tuple(face for face in own.faces if face.identity not in tested))
        # Another seed paints other places, so that those are held out too.
        scenes = self._plan(own, faces, people, seed ^ 1).scenes
        self._trials = training_trials(self._training, scenes, budget, np.random.default_rng([seed, 6]))

    def _plan(self, faceset: FaceSet, name: str, people: int | None, seed: int) -> Plan:
        given = {
            "protocol": "standard",
            "faces": name,
            "people": people,
            "seed": seed,
            "budget": self._budget,
        }
        if not faceset.info.twins:
            given |= {"comparisons": "lighter vs darker", "pairing": "sampled", "pairs": "all"}
        return plan_for(faceset, load_audit(given=given).settings)

    @cached_property
    def _shelves(self) -> list[Shelf]:
        every = [trial for alike in self._trials for trial in alike]
        found, shelves = frozen(self._network, every, "Reading training pictures", self._workers), []
        for alike in self._trials:
            first = next(found)
            if first.nbytes * len(every) > _MOST_BYTES:
                raise InputError(
                    f"The features of {self._budget:,} pictures would pass the limit of "
                    f"{_MOST_BYTES // 10**9} GB. Lower --budget to {_MOST_BYTES // first.nbytes:,}."
                )
            features = torch.stack([first, *(next(found) for _ in alike[1:])])
            covers = torch.stack([cover(trial.face_boxes(), trial.scene.size, first) for trial in alike])
            cast = torch.tensor([trial.cast for trial in alike], device=first.device)
            shelves.append(Shelf(*(torch.unflatten(x, 0, (-1, TURNS)) for x in (features, covers, cast))))
        found.close()
        every[0].portraits.forget()
        return shelves

    def fit(self, labels: str, steps: int, out: Path) -> SplitNetwork:
        """Write the layers, and return `unlearned:OUT`."""
        training, info = self._training, self._network.info
        cast = sorted({face for alike in self._trials for trial in alike for face in trial.cast})
        shown = replace(training, faces=tuple(training.faces[face] for face in cast))
        darker = LABELS[labels](shown)
        if len(set(darker.values())) < 2:
            raise InputError("The people left to train on are all of one tone. Use a set with more of both.")
        people = count(len({face.identity for face in shown.faces}), "person", "people")
        progress.notice(f"Training on {people} of {training.info.name}, labelled by {labels}.")
        rng = np.random.default_rng([self._seed, 7])
        layers = train(self._network, self._shelves, list(map(darker.get, training.faces)), steps, rng)
        keys = tuple(sorted(face.key for face in shown.faces))
        origin = Origin(info.name, info.hashes, training.info.name, labels, self._seed, steps, keys)
        write_layers(out, layers, origin)
        return self._network.with_layers(f"{KIND}{out}", layers, origin, sha256(out))

    def measure(self, remedies: Sequence[SplitNetwork]) -> list[HeldOut]:
        return [held_out([self._network, *remedies], *each, self._workers) for each in self._audits]
