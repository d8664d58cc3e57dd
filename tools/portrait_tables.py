"""Measure the photographs of `london` or `congress`, and write the set's face table.

    python -m tools.portrait_tables congress

The table holds checksums, boxes and tone. What London's sitters said of themselves is joined as it loads.
"""

import contextlib
import dataclasses
import sys

from cropaudit.core.face import Face
from cropaudit.faces.detection import Detector, aligned
from cropaudit.faces.framing import frame
from cropaudit.faces.label_sources import MEASURED
from cropaudit.faces.measures import measured
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.set_files import face_table, load_faces
from cropaudit.images.reading import load_image
from cropaudit.tables import write_csv
from cropaudit.tone.estimate import DOUBTFUL_BELOW, estimate
from cropaudit.tone.reading import NoTone, read_tone
from cropaudit.tone.skin import SIDE


def main(name: str) -> None:
    own, detector, faces = load_faces(name), Detector(), []
    for known, path in zip(own.faces, picture_paths(own), strict=True):
        image = load_image(path)
        found = detector.find(image)[0]
        face = Face(known.id, known.file, known.sha256, found.box, known.id, known.file)
        with contextlib.suppress(NoTone):
            reading = read_tone(aligned(image, found, SIDE), image)
            tone = estimate(round(reading.ita, 1))
            face = dataclasses.replace(
                face,
                category=tone.category,
                confidence=round(tone.confidence, 3),
                doubtful=tone.confidence < DOUBTFUL_BELOW or bool(reading.cautions),
                neighbour=tone.neighbour,
                label_source=MEASURED,
                **{key: round(getattr(reading, key), 1) for key in ("ita", "lightness", "hue")},
            )
        stated = {} if name == "london" else {"gender": known.gender, "extra": known.extra}
        faces.append(measured(dataclasses.replace(face, **stated), frame(image, found.box)))
    write_csv(
        own.folder / "faces.csv", face_table(faces).drop(columns=["age", *["gender"] * (name == "london")])
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
