"""What an audit runs on: a set of faces or a library of photographs."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from cropaudit import progress
from cropaudit.core.face import FaceSet
from cropaudit.core.geometry import Box
from cropaudit.core.survey import LibrarySet, Survey, carried, shown_size
from cropaudit.croppers.face_first import box_for_faces
from cropaudit.design.settings import Settings
from cropaudit.design.trial_plan import Plan
from cropaudit.faces.set_files import load_faces


def faces_for(settings: Settings, workers: int | None = None) -> FaceSet:
    if settings.library is None:
        return load_faces(settings.faces)
    from cropaudit.library.reading import read_library

    folder, labels = (
        Path(settings.library).expanduser(),
        settings.labels and Path(settings.labels).expanduser(),
    )
    library = read_library(folder, labels or None, settings.columns, workers)
    detected = read_library(folder, workers=workers).photos if library.boxes_given else None
    return LibrarySet.of(replace(library, folder=library.folder.resolve()), detected)


def with_face_first(plan: Plan, faces: LibrarySet) -> Survey:
    """The crops that `face-first` chooses, from the faces that its detector has already found."""
    assert plan.survey
    detected = {photo.sha256: [face.box for face in photo.faces] for photo in faces.detected}
    crops: dict[int, dict[str, Box]] = defaultdict(dict)
    trials = plan.parts["original"].drop_duplicates(["pair", "variant"])[["pair", "variant", "face_0"]]
    with progress.bar("Working out reference crops", len(trials)) as advance:
        for photo, variant, face in trials.to_numpy().tolist():
            taken, crop, checksum = (
                plan.survey.photos[photo].size,
                plan.scenes[variant].crop,
                plan.faces[face].sha256,
            )
            if str(crop) not in crops[photo]:
                size = shown_size(taken)
                boxes = [carried(box, taken, size) for box in detected.get(checksum, ())]
                box = box_for_faces(boxes, size, crop, int(checksum[:8], 16))
                crops[photo][str(crop)] = carried(box, size, taken)
            advance(1)
    photos = (replace(each, face_first=crops[number]) for number, each in enumerate(plan.survey.photos))
    return replace(plan.survey, photos=tuple(photos))
