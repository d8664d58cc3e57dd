"""Cast everyone into the trials of the protocol `why`.

People go in couples. Each picture is shown twice for each edit, with the directions swapped, so a cropper
that ignores an edit keeps the raised face exactly as often as the lowered one.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cropaudit import progress
from cropaudit.core.edit import EDITS, Achieved, Editing, Unedited
from cropaudit.core.face import Face, FaceSet
from cropaudit.design.balance import cycled
from cropaudit.design.pairing import balanced_order, check_size
from cropaudit.design.scene_trials import backdrop_looks
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.errors import InputError, unknown
from cropaudit.facebuild.edit_checks import fault
from cropaudit.faces.portraits import Portraits
from cropaudit.phrases import count
from cropaudit.scenes import solo
from cropaudit.scenes.backdrop_folder import BackdropFolder
from cropaudit.scenes.backdrops import SEEDS
from cropaudit.scenes.edited import Edited, editable, edited, gauge
from cropaudit.scenes.stack import Stack

SOLO_SHOWINGS = 2


class EditCasting:
    def __init__(self, faceset: FaceSet, settings: Settings) -> None:
        self._rng = np.random.default_rng([settings.seed, 6])
        self._stacks = stacks_for(settings)
        self._solos = self._places(settings) if "solo" in settings.shown else []
        showings = len(self._stacks) + SOLO_SHOWINGS * bool(self._solos)
        each_couple = 4 * len(EDITS) * showings * settings.repeats
        candidates = self._one_picture_each(faceset, settings)
        couples = settings.pairs if isinstance(settings.pairs, int) else len(candidates)
        if settings.budget:
            couples = min(couples, max(1, settings.budget // each_couple))
        wanted = 2 * couples
        check_size(min(wanted, len(candidates) + 1) // 2 * each_couple)
        faces, self.editing = self._examined(
            replace(faceset, faces=tuple(candidates)), wanted, settings.backdrops
        )
        if len(faces) < 2:
            faults = Counter(each.fault for each in self.editing.left_out)
            raise InputError(
                f"Edits need two people, and {faceset.info.name} gives {len(faces)} whose skin can be found"
                + "".join(f"; {fault} in {count(number, 'picture')}" for fault, number in faults.items())
                + ". Use more people, in portraits where they face the camera."
            )
        self.faces = tuple(faces)

    def rows(self) -> Iterator[tuple[Edited, int, int, int, Sequence[int]]]:
        """In running order: shuffled, but with the trials that share an edited picture together."""
        turns = iter(cycled(SOLO_SHOWINGS * len(self.faces), len(self._solos) or 1, self._rng))
        for couple, a in enumerate(range(0, len(self.faces), 2)):
            b = (a + 1) % len(self.faces)  # An odd one out meets the first person.
            pictures: list[tuple[Stack | solo.Solo, list[int]]]
            pictures = [(stack, cast) for stack in self._stacks for cast in ([a, b], [b, a])]
            alone = ([a, b] if b else [a]) * SOLO_SHOWINGS * bool(self._solos)
            pictures += [(self._solos[next(turns)], [face]) for face in alone]
            for edit in self._rng.permutation(len(EDITS)):
                for turn in self._rng.permutation(2 * len(pictures)).tolist():
                    scene, cast = pictures[turn // 2]
                    yield (
                        Edited(scene=scene, edit=EDITS[edit], sign=(1, -1)[turn % 2]),
                        couple,
                        turn // 2,
                        couple,
                        cast,
                    )

    def _one_picture_each(self, faceset: FaceSet, settings: Settings) -> list[Face]:
        """Shuffled so that every beginning holds each gender and known tone about equally."""
        present = sorted({face.gender for face in faceset.faces})
        for gender in set(settings.genders) - {*present, "any"}:
            raise unknown("gender in this set", gender, [*filter(None, present), "any"])
        faces = [f for f in faceset.faces if {f.gender, "any"} & set(settings.genders or ["any"])]
        first: dict[str, Face] = {}
        for number in balanced_order(faces, self._rng):
            first.setdefault(faces[number].identity, faces[number])
        if (settings.people or 0) > len(first):
            raise InputError(
                f"{faceset.info.name} has {len(first)} people, not {settings.people}. Ask for fewer."
            )
        return list(first.values())[: settings.people]

    def _places(self, settings: Settings) -> list[solo.Solo]:
        """Each rung of the ladder on each kind of backdrop."""
        kinds = list(itertools.product(solo.FACES, solo.LIGHTS, backdrop_looks(settings.backdrops)))
        seeds, crops = (cycled(len(kinds), n, self._rng).tolist() for n in (SEEDS, len(settings.crop_sizes)))
        first = settings.seed * SEEDS
        return [
            solo.Solo(
                crop=settings.crop_sizes[crop],
                face=face,
                light=light,
                backdrop=level,
                clutter=clutter,
                seed=first + seed,
                photo=photo,
            )
            for (face, light, (level, clutter, photo)), seed, crop in zip(kinds, seeds, crops, strict=True)
        ]

    def _examined(
        self, candidates: FaceSet, wanted: int, backdrops: BackdropFolder | None
    ) -> tuple[list[Face], Editing]:
        """The first people whose masks hold in every scene, and what the edits do to their pictures."""
        faces, left_out, measured = list[Face](), list[Unedited](), []
        stacks = list({stack.condition.scene: stack for stack in self._stacks}.values())
        largest = [scene for scene in self._solos if scene.face == max(solo.FACES)]
        portraits = Portraits.of(candidates, cut_out=bool(self._solos), edits=True)
        portraits = portraits.with_backdrops(backdrops.paths() if backdrops else ())
        with progress.bar("Finding skin and measuring edits", min(wanted, len(candidates.faces))) as advance:
            for number, face in enumerate(candidates.faces):
                scenes: list[Stack | solo.Solo] = [
                    *stacks,
                    *([largest[number % len(largest)]] if largest else []),
                ]
                faults = (fault(editable(portraits, scene, number).masks) for scene in scenes)
                if found := next(filter(None, faults), None):
                    left_out.append(Unedited(face.id, face.category, found))
                    advance(int(wanted >= len(candidates.faces)))
                    continue
                faces.append(face)
                for scene in scenes:
                    measure = gauge(portraits, scene, number).measure
                    for edit, sign in itertools.product(EDITS, (1, -1)):
                        figures = measure(edit, sign, edited(portraits, scene, number, edit, sign))
                        measured.append((scene.condition.scene, edit, *figures))
                advance(1)
                if len(faces) == wanted:
                    break
        portraits.forget()
        table = pd.DataFrame(measured, columns=["scene", "edit", "step", "leak", "difference"])
        means = table.groupby(["scene", "edit"], sort=False).mean().round(2).reset_index()
        achieved = [
            Achieved(scene, edit, step, None if np.isnan(leak) else leak, difference)
            for scene, edit, step, leak, difference in means.to_numpy().tolist()
        ]
        return faces, Editing(tuple(achieved), tuple(left_out))
