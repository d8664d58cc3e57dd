"""Whether a platform's quota and delay let an audit finish in its period."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import plan_for
from cropaudit.platforms.base import Platform
from cropaudit.report.watch_words import too_slow
from cropaudit.runs.sources import faces_for
from cropaudit.watch.schedule import Period


def pace_warnings(settings: Settings, croppers: Sequence[object], every: Period) -> Iterator[str]:
    """Platforms at one address share its quota. How long any other cropper takes is not known beforehand."""
    hosts: dict[str, list[Platform]] = {}
    for cropper in croppers:
        if isinstance(cropper, Platform):
            hosts.setdefault("/".join(getattr(cropper, "url", "").split("/")[:3]), []).append(cropper)
    if not hosts:
        return
    trials, now = len(plan_for(faces_for(settings), settings).trials(slow=True)), datetime.now(UTC)
    for platforms in hosts.values():
        paces = [
            (timedelta(days=1) / p.pacing.daily_quota, timedelta(seconds=p.pacing.delay)) for p in platforms
        ]
        each = sum(map(max, paces), timedelta())
        if trials > (budget := (every.after(now) - now) // each):
            names = [platform.info.name for platform in platforms]
            yield too_slow(names, trials * len(names), trials * each, str(every), budget)
