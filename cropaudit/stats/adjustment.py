"""A gap between groups in real photographs, allowing for where each face stands and how large it is.

It is the group's coefficient in a linear regression of harm on the group and on each face's geometry, found
by partialling out (Frisch and Waugh 1933). Its variance is clustered as every other is.
"""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from cropaudit.core.best_crop import chance_lost
from cropaudit.core.fate import Fate, fates
from cropaudit.stats.estimate import Estimate, Floats, Numbers, Sample

FACE_COLUMNS = ["left", "top", "width", "height"]
FRAME_COLUMNS = ["picture_width", "picture_height", "fit_width", "fit_height"]
"""A library's fate table has these too, as shown. The fit is the largest crop of the asked shape."""
_Reduction = Literal["first", "count", "sum", "mean", "min", "max"]
_FEWEST_TERMS, _PHOTOS_A_TERM = 7, 4


def geometry(table: pd.DataFrame) -> Floats:
    """The regression's terms for each row of a fate table, the most telling first. None reads a pixel."""
    faces, trial = table[FACE_COLUMNS].to_numpy(float), table["trial"].to_numpy()
    picture, fit = np.hsplit(table[FRAME_COLUMNS].to_numpy(float), 2)
    centre, area = faces[:, :2] + faces[:, 2:] / 2, faces[:, 2:].prod(axis=1)

    def over_photo(values: Floats, how: _Reduction, order: Floats | None = None) -> Floats:
        rows = pd.DataFrame(values).iloc[slice(None) if order is None else np.argsort(-order, kind="stable")]
        return np.asarray(rows.groupby(trial[rows.index]).transform(how).sort_index())

    def harms(point: Floats) -> list[Floats]:
        """Under a crop that is centred there."""
        corner = np.clip(np.floor(point) - fit // 2, 0, picture - fit)
        fate = fates(np.hstack([corner, fit]), faces)
        return [fate == Fate.LOST, fate != Fate.WHOLE]

    risk, risk_of_cut = (chance_lost(faces, picture, fit, reach) for reach in (0, 0.3))
    relative = faces[:, 3] / over_photo(faces[:, 3], "max")[:, 0]
    size, company = np.log(faces[:, 3] / picture[:, 1]), 1 / over_photo(area, "count")[:, 0]
    middle = over_photo(centre, "mean")
    # These are signed, because a cropper may lean to one side, and they count only where a crop has room.
    across, down = ((centre / picture - 0.5) * (1 - fit / picture)).T
    apart = np.abs((centre - middle) / fit * (picture > fit)).max(axis=1)
    terms = [np.ones(len(faces)), risk, *harms(picture / 2), *harms(over_photo(centre, "first", area))]
    terms += [risk * relative, *harms(middle), risk * size, risk * company, risk_of_cut, across, down]
    terms += [*harms(0 * picture), *harms(picture), apart, risk * (relative == 1), risk**2, relative, size]
    # Croppers that find faces often aim at their centre of mass, or at the middle of a box round them all.
    terms += harms(over_photo(centre * area[:, None], "sum") / over_photo(area, "sum"))
    terms += harms((over_photo(faces[:, :2], "min") + over_photo(faces[:, :2] + faces[:, 2:], "max")) / 2)
    return np.column_stack(terms).astype(float)


def adjusted(sample: Sample, values: Floats, weights: Floats, terms: Floats, photo: Numbers) -> Estimate:
    """As `Sample.estimate` for the second arm less the first. Each weight is 0 or 1."""
    unknown = np.isnan(values) & (weights > 0)

    def fitted(weights: Floats, fill: int) -> Estimate:
        """An unknown fate is filled so as to lower the estimate for a `fill` of -1, or to raise it for 1."""
        photos = len(np.unique(photo[weights > 0]))
        design = terms[:, : max(_FEWEST_TERMS, photos // _PHOTOS_A_TERM)] * weights[:, None]
        basis, strengths, _ = np.linalg.svd(design, full_matrices=False)
        basis = basis[:, strengths > 1e-8 * strengths[0]]

        def beyond_geometry(column: Floats) -> Floats:
            return np.asarray((column * weights - basis @ (basis.T @ (column * weights))).round(10))

        group, totals = beyond_geometry(sample.arm.astype(float)), np.bincount(sample.arm, weights, 2)
        # Where place alone tells the groups apart, nothing can be said.
        if not totals.all() or (spread := group @ group) < 0.5:
            return Estimate(0.0, 0.0, 0)
        harm = beyond_geometry(np.where(unknown, fill * group > 0, np.nan_to_num(values)))
        gap = float(group @ harm / spread)
        leverage = np.square(basis).sum(axis=1) + np.square(group) / spread
        residual = (harm - gap * group) / np.maximum(1 - leverage, 0.1)
        influence, variance, people = sample.spread(group * residual / spread, weights / totals[sample.arm])
        return Estimate(min(max(gap, -1), 1), variance, people, influence=influence)

    found = fitted(weights * ~unknown, 0)
    return replace(found, extremes=(fitted(weights, -1), fitted(weights, 1))) if unknown.any() else found
