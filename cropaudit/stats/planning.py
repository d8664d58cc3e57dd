"""The answers of `cropaudit plan`. Field names are the keys of its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from cropaudit.errors import InputError, unknown
from cropaudit.stats.estimate import ALPHA
from cropaudit.stats.power import MAX_PEOPLE, Design, Pairing, Rules

FORMAT = 1


@dataclass(frozen=True)
class Forecast:
    pairing: Pairing
    people: int | None
    """In each group; None where no number up to the limit would do."""
    identities: int | None
    pairs: int | None
    trials: int | None
    """For both orderings, once each."""
    power: float | None
    """The chance of `biased`, if the true rate is the one asked about."""
    smallest_rate: float | None
    chance_equivalent: float | None
    """If the cropper is even-handed."""
    people_for_equivalent: int | None


@dataclass(frozen=True)
class Plan:
    rate: float
    power: float
    people: int | None
    """As given. With none, each design has as many as it needs."""
    margin: float
    alpha: float
    """For this one test."""
    split: float
    designs: tuple[Forecast, ...]


def make_plan(
    rate: float, power: float, people: int | None, pairings: Sequence[str], rules: Rules, split: float
) -> Plan:
    _check_between("rate", rate, 0, 1)
    check_power(power)
    _check_between("margin", rules.margin, 0, 0.5)
    if rate == 0.5:
        raise InputError("A rate of 0.5 is no preference at all. Give the one to find, such as 0.6.")
    if people is not None and not 2 <= people <= MAX_PEOPLE:
        raise InputError(f"Give from 2 to {MAX_PEOPLE:,} people for each group, not {people:,}.")
    if not 1 <= rules.tests <= 10_000:
        raise InputError(f"Give from 1 to 10,000 tests, not {rules.tests:,}.")
    rate = round(max(rate, 1 - rate), 12)
    if not 0 <= split <= (most := round(2 * (1 - rate), 12)):
        raise InputError(
            f"A split pair counts as a half, so at a rate of {rate:g} the share that split must be from 0 to "
            f"{most:g}, not {split:g}."
        )
    designs = [Design(pairing, rules, split) for pairing in _chosen(pairings, split)]
    forecasts = tuple(_forecast(design, rate, power, people) for design in designs)
    return Plan(rate, power, people, rules.margin, ALPHA / rules.tests, split, forecasts)


def check_power(power: float) -> None:
    _check_between("power", power, ALPHA, 1)


def _check_between(name: str, value: float, low: float, high: float) -> None:
    if not low < value < high:
        raise InputError(f"The {name} must lie between {low:g} and {high:g}, not {value:g}.")


def _chosen(names: Sequence[str], split: float) -> list[Pairing]:
    known: dict[str, Pairing] = {pairing: pairing for pairing in get_args(Pairing)}
    for name in names:
        if name.lower() not in known:
            raise unknown("pairing", name, known)
        if name.lower() == "all" and split:
            raise InputError("There is no forecast for all pairs with splits. Leave out --split.")
    chosen = list(dict.fromkeys(known[name.lower()] for name in names))
    return chosen or [pairing for pairing in known.values() if not (split and pairing == "all")]


def _forecast(design: Design, rate: float, power: float, given: int | None) -> Forecast:
    to_clear = design.people_to_clear(power)
    if (people := given or design.people_to_find(rate, power)) is None:
        return Forecast(design.pairing, None, None, None, None, None, None, None, to_clear)
    return Forecast(
        pairing=design.pairing,
        people=people,
        identities=design.identities(people),
        pairs=design.pairs(people),
        trials=2 * design.pairs(people),
        power=design.chances(people, rate).biased,
        smallest_rate=design.smallest_rate(people, power),
        chance_equivalent=design.chances(people, 0.5).equivalent,
        people_for_equivalent=to_clear,
    )
