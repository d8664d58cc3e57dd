"""Audit a network before and after its added layers. The frozen part sees each picture once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cropaudit.core.face import FaceSet
from cropaudit.core.geometry import Box
from cropaudit.core.group import DARKER
from cropaudit.core.trial import BOX_COLUMNS, EMPTY
from cropaudit.croppers.unlearned import SplitNetwork
from cropaudit.design.rerun_command import command_for
from cropaudit.design.trial_plan import Plan
from cropaudit.execution.job import Job, tasks_of
from cropaudit.faces.portraits import Portraits
from cropaudit.scoring import planned_study
from cropaudit.stats.finding import finding_of
from cropaudit.stats.remedy import HeldOut, scorecard
from cropaudit.unlearn.features import cover, frozen, pooled
from cropaudit.unlearn.readers import probe_accuracy


def held_out(croppers: Sequence[SplitNetwork], faceset: FaceSet, plan: Plan, workers: int) -> HeldOut:
    """The croppers are open copies of one network. Their figures are those that `cropaudit run` gives."""
    settings, table = plan.settings, plan.trials()
    table = table.assign(id=table.index, number=table.index)
    portraits = Portraits.of(replace(faceset, faces=plan.faces), cut_out=True)
    job = Job("", settings.seed, croppers[0], portraits, plan.scenes)
    trials = list(map(job.trial, tasks_of(table).tolist()))
    crops: list[list[Box]] = [[] for _ in croppers]
    seen: list[list[Tensor]] = [[] for _ in croppers]
    label = f"Auditing {faceset.info.name}"
    for trial, features in zip(trials, frozen(croppers[0], trials, label, workers), strict=True):
        scene, covers = trial.scene, cover(trial.face_boxes(), trial.scene.size, features)
        for cropper, boxes, rows in zip(croppers, crops, seen, strict=True):
            changed = cropper.changed(features[None])
            scores = cropper.read_out(changed)[0].cpu().numpy()
            boxes.append(cropper.place(scores, trial.seed, scene.size, scene.crop, trial.canvas).box)
            rows.append(pooled(changed[0], covers).cpu())
    portraits.forget()

    shown = [face for trial in trials for face in trial.cast if face != EMPTY]
    darker = np.array([DARKER.holds(face) for face in plan.faces])[shown]
    cards = []
    for cropper, boxes, rows in zip(croppers, crops, seen, strict=True):
        answered = table.join(pd.DataFrame(boxes, columns=BOX_COLUMNS, dtype=np.float32))
        study = planned_study(plan, answered, cropper=cropper.info.name, twins=faceset.info.twins)
        probe = probe_accuracy(torch.cat(rows), darker, study.person, settings.seed)
        cards.append(scorecard(study, finding_of(study), probe))
    command = command_for(settings.model_copy(update={"croppers": tuple(card.cropper for card in cards)}))
    people = len({plan.faces[face].identity for face in shown})
    return HeldOut(faceset.info.name, people, len(trials), command, tuple(cards))
