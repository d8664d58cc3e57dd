import pytest

from cropaudit.core.face import Face
from cropaudit.core.geometry import Box
from cropaudit.core.trait import Trait


@pytest.mark.parametrize(
    ("band", "sides"),
    [
        *(
            (band, "<")
            for band in ("20-29", "(25, 32)", "20s", "18 to 34 years", "under 35", "34 or younger")
        ),
        *((band, ">=") for band in ("35–44", "35+", "more than 70", "≥35", "65 years and over")),
        *((band, "") for band in ("30-39", "25-35", "up to 35", "18+", "39-30", "young")),
    ],
)
def test_a_band_is_on_one_side_of_a_bound_only_if_all_of_it_is(band, sides):
    face = Face("a", "", "", Box(0, 0, 1, 1), "a", extra={"age_band": band})
    assert "".join(test for test in ("<", ">=") if Trait("age", test, "35").holds(face)) == sides
