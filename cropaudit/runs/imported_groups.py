"""What the group names in someone's trial table say about skin tone."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from cropaudit.core.group import Contrast, Group, lighter_than
from cropaudit.errors import InputError, unknown


def group_name(cell: str) -> str:
    """One spelling for a name that has a meaning. A spreadsheet may have turned 1 into 1.0 or 1E+00."""
    name = re.sub(r"^(\d+)([.,]0+)?([eE]\+0+)?$", r"\1", " ".join(cell.split()))
    return name.casefold() if (group := Group.named(name)).known and not group.traits else name


@dataclass(frozen=True)
class Order:
    ranks: Mapping[str, int] | None = None
    """From the lightest. With none, the names speak for themselves."""

    @classmethod
    def given(cls, names: Sequence[str] | None, groups: Sequence[str]) -> Self:
        if names is None:
            return cls()
        known, ranks = {group.casefold(): group for group in groups}, dict[str, int]()
        for name in names:
            if (group := known.get(group_name(name).casefold())) is None:
                raise unknown("group in --order", name.strip(), groups)
            if ranks.setdefault(group, rank := len(ranks)) != rank:
                raise InputError(f"--order names {group!r} twice. List each group once, from the lightest.")
        if ranks and (missing := [group for group in groups if group not in ranks]):
            raise InputError(f"--order leaves out {', '.join(missing)}. List every group, from the lightest.")
        return cls(ranks)

    def contrast(self, top: str, bottom: str) -> Contrast:
        """The lighter group comes first or, where neither is lighter, the one on top."""
        if self._lighter(bottom, top):
            return Contrast(Group.named(bottom), Group.named(top), True)
        return Contrast(Group.named(top), Group.named(bottom), self._lighter(top, bottom))

    def _lighter(self, first: str, second: str) -> bool:
        if self.ranks is not None:
            return bool(self.ranks) and self.ranks[first] < self.ranks[second]
        return lighter_than(Group.named(first), Group.named(second))
