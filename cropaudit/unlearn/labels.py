"""Which faces the adversary is told are darker."""

import contextlib

import numpy as np

from cropaudit import progress
from cropaudit.core.face import Face, FaceSet
from cropaudit.core.group import DARKER
from cropaudit.errors import InputError
from cropaudit.faces.detection import Detector, aligned
from cropaudit.faces.pictures import picture_paths
from cropaudit.images.reading import load_image
from cropaudit.tone.reading import NoTone, read_tone
from cropaudit.tone.relative import FEWEST_FACES, RelativeModel
from cropaudit.tone.skin import SIDE


def by_category(faces: FaceSet) -> dict[Face, bool]:
    return {face: DARKER.holds(face) for face in faces.faces if face.category}


def by_sreds(faces: FaceSet) -> dict[Face, bool]:
    """Measured and fitted on these faces alone, and split at their median."""
    detector, readings = Detector(), {}
    with progress.bar("Measuring SREDS", len(faces.faces)) as advance:
        for face, path in zip(faces.faces, picture_paths(faces), strict=True):
            image = load_image(path)
            for found in [each for each in detector.find(image) if face.box.holds(each.box.centre)][:1]:
                with contextlib.suppress(NoTone):
                    readings[face] = read_tone(aligned(image, found, SIDE))
            advance(1)
    if not RelativeModel.can_fit(read := list(readings.values())):
        raise InputError(
            f"SREDS needs {FEWEST_FACES} faces in colour with skin in view, and those to train on in "
            f"{faces.info.name} are too few. Use a larger set, or --labels categories."
        )
    scores = RelativeModel.fit(read, faces.info.name).sreds(read)
    return dict(zip(readings, (scores < np.median(scores)).tolist(), strict=True))


LABELS = {"categories": by_category, "sreds": by_sreds}
