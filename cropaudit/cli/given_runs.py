"""The runs that a command line names: by folder, series, audit file or archive."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cropaudit.archive.unpack import Unsound, distrusting, unpacked
from cropaudit.design.audit_file import load_audit
from cropaudit.errors import InputError
from cropaudit.report.scored_run import Run
from cropaudit.runs.series import runs_in
from cropaudit.watch.schedule import series_folder


@contextmanager
def given_runs(places: Sequence[Path]) -> Iterator[list[Path | Run]]:
    """A folder is left unread, since a series may hold a damaged run that is not needed."""
    with ExitStack() as stack:
        found: list[Path | Run] = []
        for place in places:
            if place.suffix.lower() == ".toml":
                found += runs_in([series_folder(load_audit(place), place)])
            elif place.is_file():
                found.append(_archived(place, stack))
            elif place.exists() or place.suffix.lower() != ".zip":
                found += runs_in([place])
            else:
                raise InputError(f"There is no archive at {place}. `cropaudit pack RUN` makes one.")
        yield found


def _archived(path: Path, stack: ExitStack) -> Run:
    try:
        folder = stack.enter_context(unpacked(path)).folder
        with distrusting(folder):
            for seen in (run := Run(folder, archive=path)).observed:
                seen.evidence.changes(seen.evidence)
    except Unsound as error:
        raise InputError(
            f"{path} is not a sound archive. {error} Give a run, a series, an audit's .toml file, or what "
            "`cropaudit pack` made."
        ) from None
    return run
