"""What each edit did to who was kept, and whether skin did more than its rivals."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cropaudit.core.edit import OF_SKIN, RIVALS, SKIN, Achieved
from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.trial import EMPTY, PAIR_SCENES, Kind
from cropaudit.stats import controls
from cropaudit.stats.estimate import ALPHA, Floats, People, holm
from cropaudit.stats.gap import Gap, Sample
from cropaudit.stats.results import Cause, Finding, Share, Verdict
from cropaudit.stats.study import Study

_PICTURE = ["pair", "ordering", "repeat"]
"""What the raised and the lowered showing of one picture share."""


class Tally(NamedTuple):
    """Of one edit, for each cast: a couple, or a lone person.

    A contest is a raised face against a lowered one: in one crop, or in two crops of a lone person.
    """

    casts: People
    contests: Floats
    raised: Floats
    """Kept."""
    lowered: Floats
    won: Floats
    """Where only the raised face was kept."""
    lost: Floats

    @classmethod
    def of(cls, casts: People, cast: People, raised: NDArray[np.bool_], lowered: NDArray[np.bool_]) -> Self:
        """From each contest's cast, and whether each of its faces was kept."""
        counted = (np.ones(len(cast)), raised, lowered, raised & ~lowered, lowered & ~raised)
        return cls(casts, *(np.bincount(cast, each, len(casts)).astype(float) for each in counted))

    @property
    def pull(self) -> Floats:
        """How far the edit moves the crop, in whichever direction it does so over all."""
        gaps = _share(self.raised - self.lowered, self.contests)
        return -gaps if np.nansum(gaps) < 0 else gaps


def explained(study: Study) -> Finding:
    """The figures of a run of edits. It compares no groups, so those parts of a finding are empty."""
    assert study.editing is not None
    kept, done = study.of_kind(Kind.SCENE)["kept"], study.editing.achieved
    found = causes(done, list(_tallies(study, done)), study.margin)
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
        outcomes={each.name.lower(): 0 for each in Outcome if each != Outcome.PENDING},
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


def causes(done: Sequence[Achieved], tallies: Sequence[Tally], margin: float) -> tuple[Cause, ...]:
    """All share α by Holm's method, the sham too. The comparisons with skin share another."""
    found = [_cause(each, tally, margin) for each, tally in zip(done, tallies, strict=True)]
    found = [
        dataclasses.replace(each, p_adjusted=p, effect="shown" if p < ALPHA else each.effect)
        for each, p in zip(found, holm([each.p for each in found]).tolist(), strict=True)
    ]
    skins = {each.scene: number for number, each in enumerate(done) if each.edit == SKIN}
    rivals = [(number, skins[each.scene]) for number, each in enumerate(done) if each.edit in RIVALS]
    leads = [_gap(tallies[skin].casts, tallies[rival].pull, tallies[skin].pull) for rival, skin in rivals]
    for (rival, skin), lead, p in zip(rivals, leads, holm([each.p for each in leads]), strict=True):
        if p < ALPHA and found[skin if lead.gap > 0 else rival].effect == "shown":
            found[rival] = dataclasses.replace(found[rival], beside_skin="less" if lead.gap > 0 else "more")
        else:
            found[rival] = dataclasses.replace(found[rival], beside_skin="unclear")
    return tuple(found)


def _tallies(study: Study, done: Sequence[Achieved]) -> Iterator[Tally]:
    seen, casts = study.appearances.rows, study.appearances.casts
    wheres = pd.DataFrame([{**each.where, "scene": each.scene} for each in study.conditions])
    wheres = wheres[["scene", "change", "step", "raised"]].iloc[seen["variant"]].reset_index(drop=True)
    raised, kept = wheres["raised"] == seen["place"] + 1, seen["fate"] < Fate.LOST
    table = study.trials[_PICTURE].iloc[seen["trial"]].reset_index(drop=True)
    table = table.assign(cast=seen["cast"], raised=raised & kept, lowered=~raised & kept)
    table = table.assign(contest=seen["trial"].where(wheres["scene"].isin(PAIR_SCENES), -1))
    # A detector that finds nobody may say so by failing. An unmatched answer may be our own failure.
    refusable = ~wheres["scene"].isin(PAIR_SCENES) & ~seen["unplaced"]
    for each in done:
        own = (wheres["scene"] == each.scene) & (wheres["change"] == each.edit.change)
        own &= wheres["step"] == each.edit.step
        rows = table[own & ((seen["fate"] <= Fate.LOST) | refusable)]
        # With only one of its two showings answered, a picture would favour whoever it shows better.
        rows = rows[
            rows.groupby(_PICTURE)["cast"].transform("size") == (4 if each.scene in PAIR_SCENES else 2)
        ]
        met = rows.groupby(["cast", *_PICTURE, "contest"])[["raised", "lowered"]].sum()
        yield Tally.of(casts, met.index.get_level_values("cast").to_numpy(np.intp), *met.to_numpy(bool).T)


def _cause(done: Achieved, tally: Tally, margin: float) -> Cause:
    decided = tally.won + tally.lost
    lead = _gap(tally.casts, _share(tally.lost, decided), _share(tally.won, decided))
    gap = _gap(tally.casts, _share(tally.lowered, tally.contests), _share(tally.raised, tally.contests))
    (low, high), swayed = lead.interval(), int((tally.won != tally.lost).sum())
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
        people=len(np.setdiff1d(tally.casts[tally.contests > 0], EMPTY)),
        swayed=swayed,
        contests=int(tally.contests.sum()),
        decided=int(decided.sum()),
        raised_kept=int(tally.raised.sum()),
        lowered_kept=int(tally.lowered.sum()),
        gap=gap.gap,
        gap_ci=gap.interval(),
        achieved=done.step,
        leak=done.leak,
        difference=done.difference,
    )


def _share(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _gap(casts: People, first: Floats, second: Floats) -> Gap:
    """Between two values for each cast. One that lacks either is left out."""
    if not len(known := np.flatnonzero(~np.isnan(first + second))):
        return Gap(0, 0, 1, 0)
    cast = np.tile(known, 2)
    sample = Sample(np.arange(len(cast)) >= len(known), casts[cast].max(axis=1), cast, casts)
    return sample.gap(np.concatenate([first[known], second[known]]))
