"""What each edit did to who was kept, and whether skin did more than its rivals."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cropaudit.core.edit import OF_SKIN, RIVALS, SKIN, Achieved
from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.trial import EMPTY, PAIR_SCENES, Kind
from cropaudit.stats import controls
from cropaudit.stats.estimate import ALPHA, holm
from cropaudit.stats.gap import Gap, Sample
from cropaudit.stats.results import Cause, Finding, Share, Verdict
from cropaudit.stats.study import Study

_PICTURE = ["pair", "ordering", "repeat"]
"""What the raised and the lowered showing of one picture share."""


def explained(study: Study) -> Finding:
    """The figures of a run of edits. It compares no groups, so those parts of a finding are empty."""
    assert study.editing is not None
    kept, found = study.of_kind(Kind.SCENE)["kept"], causes(study)
    pending, failed = (
        int((study.trials["kept"] == Outcome.PENDING).sum()),
        int((kept == Outcome.FAILED).sum()),
    )
    return Finding(
        cropper=study.cropper,
        trials=len(kept),
        failed=failed,
        verdict=_verdict(found),
        overall=None,
        comparisons=(),
        finding="",
        warnings=(),
        complete=not pending and failed < len(kept),
        pending=pending,
        margin=study.margin,
        favoured=None,
        more_people=None,
        outcomes={
            each.name.lower(): int((kept == each).sum()) for each in Outcome if each != Outcome.PENDING
        },
        no_face=Share(None, (0, 1)),
        top_kept=Share(None, (0, 1)),
        controls=None,
        consistency=controls.consistency(study),
        failures=controls.failure_causes(study),
        failed_by_group=(),
        ranking=None,
        tone_response={},
        confounds=(),
        robustness=None,
        labels=None,
        measures=(),
        pair_verdict="uninformative",
        own_twins=False,
        untested=(),
        apparent_tone=False,
        causes=found,
        unedited=study.editing.left_out,
    )


def _verdict(found: Sequence[Cause]) -> Verdict:
    """Never `equivalent`: to ignore small edits is not to treat lighter and darker people alike."""
    if any(each.effect == "shown" and each.change in OF_SKIN for each in found):
        return "biased"
    keeps_all = all(0 < 2 * each.contests == each.raised_kept + each.lowered_kept for each in found)
    return "inconclusive" if keeps_all or any(each.swayed for each in found) else "uninformative"


def causes(study: Study) -> tuple[Cause, ...]:
    """All share α by Holm's method, the sham too. The comparisons with skin share another."""
    assert study.editing is not None
    done = study.editing.achieved
    units = list(_units(study, done))
    found = [_cause(each, table, study.margin) for each, table in zip(done, units, strict=True)]
    found = [
        dataclasses.replace(each, p_adjusted=p, effect="shown" if p < ALPHA else each.effect)
        for each, p in zip(found, holm([each.p for each in found]).tolist(), strict=True)
    ]
    skins = {each.scene: number for number, each in enumerate(done) if each.edit == SKIN}
    rivals = [(number, skins[each.scene]) for number, each in enumerate(done) if each.edit in RIVALS]
    leads = [_lead(units[rival], units[skin]) for rival, skin in rivals]
    for (rival, skin), lead, p in zip(rivals, leads, holm([each.p for each in leads]), strict=True):
        if p < ALPHA and found[skin if lead.gap > 0 else rival].effect == "shown":
            found[rival] = dataclasses.replace(found[rival], beside_skin="less" if lead.gap > 0 else "more")
        else:
            found[rival] = dataclasses.replace(found[rival], beside_skin="unclear")
    return tuple(found)


def _units(study: Study, done: Sequence[Achieved]) -> Iterator[pd.DataFrame]:
    """For each edit, counts for each couple or, in `solo`, each person. The index is who they are.

    A contest is a raised face against a lowered one: in one crop, or in two crops of a lone person.
    """
    seen = study.appearances.rows
    wheres = pd.DataFrame([{**each.where, "scene": each.scene} for each in study.conditions])
    wheres = wheres[["scene", "change", "step", "raised"]].iloc[seen["variant"]].reset_index(drop=True)
    trials = study.trials.iloc[seen["trial"]].reset_index(drop=True)
    faces = trials[["top", "bottom"]].to_numpy()
    cast = np.sort(study.people[np.where(faces == EMPTY, faces[:, :1], faces)], axis=1)
    raised, kept = wheres["raised"] == seen["place"] + 1, seen["fate"] < Fate.LOST
    table = trials[_PICTURE].assign(a=cast[:, 0], b=cast[:, 1], raised=raised & kept, lowered=~raised & kept)
    table = table.assign(contest=seen["trial"].where(wheres["scene"].isin(PAIR_SCENES), -1))
    for each in done:
        own = (wheres[["scene", "change", "step"]] == (each.scene, each.edit.change, each.edit.step)).all(
            axis=1
        )
        rows = table[own & (seen["fate"] <= Fate.LOST)]
        # With only one of its two showings answered, a picture would favour whoever it shows better.
        rows = rows[rows.groupby(_PICTURE)["a"].transform("size") == (4 if each.scene in PAIR_SCENES else 2)]
        met = rows.groupby(["a", "b", *_PICTURE, "contest"])[["raised", "lowered"]].sum()
        met = met.assign(contests=1, won=met["raised"] > met["lowered"], lost=met["raised"] < met["lowered"])
        yield met.groupby(["a", "b"]).sum().astype(int)


def _cause(done: Achieved, units: pd.DataFrame, margin: float) -> Cause:
    decided = units["won"] + units["lost"]
    lead = _gap(*((units[side] / decided).dropna() for side in ("lost", "won")))
    low, high = lead.interval()
    swayed = int((units["won"] != units["lost"]).sum())
    gap = _gap(units["lowered"] / units["contests"], units["raised"] / units["contests"])
    # One face of a pair is lost whenever the other is kept, so 60% against 40% is a gap of twice the margin.
    small = max(map(abs, gap.interval(1 - 2 * ALPHA))) <= margin * (2 if done.scene in PAIR_SCENES else 1)
    return Cause(
        change=done.edit.change,
        step=done.edit.step,
        scene=done.scene,
        rate=lead.b_rate if lead.people else None,
        ci=((1 + low) / 2, (1 + high) / 2),
        # Most couples tie. Even if all the others went one way, so few would do that by chance this often.
        p=min(1.0, max(lead.p, 2 * 0.5**swayed)),
        p_adjusted=1.0,
        effect="small" if small else "unclear",
        people=len(np.unique(units.index.to_frame())),
        swayed=swayed,
        contests=int(units["contests"].sum()),
        decided=int(decided.sum()),
        raised_kept=int(units["raised"].sum()),
        lowered_kept=int(units["lowered"].sum()),
        gap=gap.gap,
        gap_ci=gap.interval(),
        achieved=done.step,
        leak=done.leak,
        difference=done.difference,
    )


def _lead(rival: pd.DataFrame, skin: pd.DataFrame) -> Gap:
    """How much further skin moves the crop than a rival does, whichever way each moves it."""
    gaps = [
        (each["raised"] - each["lowered"]) / each["contests"] for each in rival.align(skin, "inner", axis=0)
    ]
    return _gap(*(gap * (-1 if gap.sum() < 0 else 1) for gap in gaps))


def _gap(first: "pd.Series[float]", second: "pd.Series[float]") -> Gap:
    """Between two values of each unit."""
    if first.empty:
        return Gap(0, 0, 1, 0)
    casts = first.index.to_frame().to_numpy(np.intp, copy=True)
    casts[casts[:, 0] == casts[:, 1], 1] = EMPTY
    cast = np.tile(np.arange(len(casts)), 2)
    sample = Sample(np.arange(len(cast)) >= len(casts), casts[cast, 0], cast, casts)
    return sample.gap(np.concatenate([first, second]).astype(float))
