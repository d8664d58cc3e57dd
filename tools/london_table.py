"""Measure the photographs of `london`, and write its face table.

    python -m tools.london_table

The table holds checksums, boxes and tone. What the sitters said of themselves is joined when the set loads.
"""

import dataclasses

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
from cropaudit.tone.reading import read_tone
from cropaudit.tone.skin import SIDE


def main() -> None:
    london, detector, faces = load_faces("london"), Detector(), []
    for known, path in zip(london.faces, picture_paths(london), strict=True):
        image = load_image(path)
        found = detector.find(image)[0]
        reading = read_tone(aligned(image, found, SIDE))
        tone = estimate(round(reading.ita, 1))
        face = dataclasses.replace(
            Face(known.id, known.file, known.sha256, found.box, known.id, known.file),
            category=tone.category,
            confidence=round(tone.confidence, 3),
            doubtful=tone.confidence < DOUBTFUL_BELOW or bool(reading.cautions),
            neighbour=tone.neighbour,
            label_source=MEASURED,
            **{name: round(getattr(reading, name), 1) for name in ("ita", "lightness", "hue")},
        )
        faces.append(measured(face, frame(image, found.box)))
    write_csv(london.folder / "faces.csv", face_table(faces).drop(columns=["gender", "age"]))


if __name__ == "__main__":
    main()
