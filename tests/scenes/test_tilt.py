from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from cropaudit.core.fate import Fate, fate
from cropaudit.core.geometry import Size, box_around
from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from cropaudit.scenes.solo import Solo


def conditions(**settings):
    plan = plan_for(load_faces("twins"), Settings(scenes=["solo"], pairing="crossed", budget=720, **settings))
    return [plan.scenes[variant].condition.where for variant in plan.parts["solo"]["variant"][:720]]


def test_a_quarter_of_each_rung_is_tilted_and_only_they_say_so():
    assert not any("tilt" in where for where in conditions())
    shown = Counter((where["face"], where["light"], where.get("tilt")) for where in conditions(tilts=[30]))
    assert len(shown) == 18
    assert all(count == (20 if tilt else 60) for (_, _, tilt), count in shown.items())


@pytest.mark.parametrize("seed", range(4))
def test_the_head_leans_and_its_box_follows(assets, seed):
    twins = load_faces("twins")
    face = twins.faces[40 * seed]
    upright = Solo(crop=Size(200, 200), face=150, backdrop="mid", clutter="plain", seed=seed)
    scene = replace(upright, tilt=30)
    box = scene.face_box(face.box, 0)
    pictures, level = Portraits.of(twins, cut_out=True), upright.face_box(face.box, 0)
    turned_back = scene.draw([40 * seed], pictures).rotate(
        30 if seed in (1, 2) else -30,
        center=box.centre,
        translate=tuple(np.subtract(level.centre, box.centre)),
    )
    seen, expected = (
        each.crop(level.scaled(0.6).corners) for each in (turned_back, upright.draw([40 * seed], pictures))
    )
    assert np.abs(np.subtract(seen, expected, dtype=float)).mean() < 5
    assert fate(box_around(np.divide(scene.size, 2), scene.size, scene.crop), box) == Fate.LOST
    assert fate(box_around(box.centre, scene.size, scene.crop), box) == Fate.WHOLE
