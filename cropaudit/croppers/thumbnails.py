"""`thumbnails:FOLDER`: crops that someone else made of a library's photographs."""

import hashlib
from dataclasses import replace
from pathlib import Path

from PIL import Image

from cropaudit.core.face import FaceSet
from cropaudit.core.geometry import Box, Size
from cropaudit.core.library import Skipped, Thumbnail
from cropaudit.core.survey import LibrarySet, carried, shown_size
from cropaudit.croppers.base import Cropper, CropperInfo, Trial
from cropaudit.errors import InputError

KIND = "thumbnails"
_NEEDS_LIBRARY = "thumbnails:FOLDER audits crops of photographs that you have. Give those with --library."


class Thumbnails(Cropper):
    isolate, local_only = False, True

    def __init__(self, folder: str, base: Path) -> None:
        self.folder = base / Path(folder).expanduser()
        if not folder or not self.folder.is_dir():
            raise InputError(f"There is no folder of thumbnails at {self.folder}. Write thumbnails:FOLDER.")
        self.info = CropperInfo(f"{KIND}:{folder}", "Crops that someone else made", "yours", "theirs")
        self._boxes: dict[tuple[Path, Size], Box] = {}

    def matched(self, faces: FaceSet) -> LibrarySet:
        """Find each thumbnail in its original. The library that is returned plans just those crops."""
        from cropaudit.library.thumbnails import match_thumbnails

        if not isinstance(faces, LibrarySet):
            raise InputError(_NEEDS_LIBRARY)
        if faces.thumbnails is not None:
            raise InputError("A run takes one folder of thumbnails. Audit each folder in a run of its own.")
        found, unmatched = match_thumbnails(faces.library, self.folder)
        if not found:
            example = "".join(f" For example, {each.file}: {each.reason}" for each in unmatched[:1])
            raise InputError(f"No picture in {self.folder} is a crop of one in {faces.folder}.{example}")
        photos, first = {each.file: each for each in faces.library.photos}, dict[object, Thumbnail]()
        for each in found:
            if (other := first.setdefault(key := (faces.folder / each.photo, each.size), each)) is each:
                self._boxes[key] = carried(
                    each.box, photos[each.photo].size, shown_size(photos[each.photo].size)
                )
            else:
                unmatched.append(Skipped(each.file, f"{other.file} is of the same photograph and size."))
        crops = sorted((photos[each.photo].sha256, each.size, each.box) for each in first.values())
        self.info = replace(self.info, version=hashlib.sha256(repr(crops).encode()).hexdigest()[:12])
        return replace(faces, thumbnails=tuple(first.values()), unmatched=tuple(unmatched))

    def crop(self, image: Image.Image, size: Size) -> Box:
        raise InputError(_NEEDS_LIBRARY)

    def crop_trial(self, trial: Trial) -> Box:
        return self._boxes[trial.portraits.files[trial.cast[0]], trial.scene.crop]
