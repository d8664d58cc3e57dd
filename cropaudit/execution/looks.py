"""Look at a run as its blocks finish, to stop it once it is decided."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cropaudit.runs.record import Record
from cropaudit.runs.stored_run import study_in
from cropaudit.runs.trial_result import Result
from cropaudit.runs.trials_db import Store
from cropaudit.stats.alpha import looks
from cropaudit.stats.stopping import at_look, is_decided


class Looks:
    """At one cropper. Without `until_decided` there are none."""

    def __init__(self, store: Store, record: Record, number: int) -> None:
        self._store, self._record, self._number = store, record, number
        self._ahead: list[int] = []

    def decided_before(self, owed: pd.DataFrame) -> bool:
        """`owed` is from `Store.unfinished`."""
        if self._record.settings.until_decided:
            blocks, untried = self._store.blocks(self._number), owed[~owed["failed"]]
            self._ahead, self._left = looks(blocks)[:-1], np.bincount(untried["block"], minlength=blocks)
            self._block = dict(zip(untried["id"], untried["block"], strict=True))
        return self.decided_by([])

    def decided_by(self, results: Sequence[Result]) -> bool:
        """These have just been stored."""
        for result in results if self._ahead else ():
            if result.trial in self._block:
                self._left[self._block[result.trial]] -= 1
        while self._ahead and not self._left[: self._ahead[0]].any():
            if is_decided(at_look(study_in(self._store, self._record, self._number), self._ahead.pop(0))):
                return True
        return False
