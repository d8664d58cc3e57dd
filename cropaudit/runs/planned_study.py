"""A design as the statistics will see it, before any trial has run."""

from cropaudit.core.face import FaceSet
from cropaudit.core.fate import Fate, Outcome
from cropaudit.core.trial import PLACES
from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import plan_for
from cropaudit.faces.set_files import face_table
from cropaudit.stats.study import UNNAMED, Study


def planned_study(faces: FaceSet, settings: Settings) -> Study:
    """Its cropper keeps everyone whole. A forecast or a simulation puts other fates in their place."""
    plan = plan_for(faces, settings)
    return Study(
        UNNAMED,
        face_table(plan.pairing.faces),
        plan.pairing.contrasts,
        plan.pairing.pairs,
        plan.trials().assign(kept=Outcome.BOTH, **{f"{place}_fate": Fate.WHOLE for place in PLACES}),
        tuple(scene.condition for scene in plan.scenes),
        settings.margin,
        faces.info.twins,
        settings.pairing == "crossed",
    )
