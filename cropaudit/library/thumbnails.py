"""Match crops that someone else made to their originals: by name, or else by their pixels.

A name or an index only proposes an original. `recover_box` has to find the thumbnail in it.
"""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cropaudit.core.geometry import Box
from cropaudit.core.library import Library, Photo, Skipped, Thumbnail
from cropaudit.errors import InputError
from cropaudit.images.reading import UnreadableImage, load_image
from cropaudit.library import features
from cropaudit.library.features import Features, Index, align, describe
from cropaudit.library.memory import key_of, open_memory, version
from cropaudit.library.pictures import File, Pictures, checksums, list_pictures, with_progress
from cropaudit.locate import finish, picture, recover, search

_MOST_CANDIDATES = 6
_ZOOMS = (1, 2.5)
"""Originals are searched as wholes and then, for the thumbnails that are left, in finer detail."""
_SMALLEST = 16
_NO_ORIGINAL = "no photograph of the library was found to hold it"

Candidates = Mapping[File, Sequence[Photo]]
Fits = dict[File, dict[Photo, Box]]


def match_thumbnails(
    library: Library, folder: Path, workers: int | None = None
) -> tuple[list[Thumbnail], list[Skipped]]:
    """Every picture in and below `folder` is either matched or listed with a reason."""
    paths, skipped = list_pictures(folder)
    originals = {(library.folder / photo.file).resolve() for photo in library.photos}
    others = {name: path for name, path in paths.items() if path.resolve() not in originals}
    if len(others) < len(paths) and folder.resolve().is_relative_to(library.folder.resolve()):
        raise InputError(
            f"The thumbnails in {folder} are inside the library, and would be audited as originals. "
            f"Move them out of {library.folder}."
        )
    files, unread = checksums(others, workers)
    first: dict[str, File] = {}
    for file in files:
        if first.setdefault(file.sha256, file) != file:
            skipped.append(Skipped(file.name, f"it is the same file as {first[file.sha256].name}"))
    with open_memory() as memory:
        pictures = Pictures(memory, workers)
        files = pictures.examine(list(first.values()), detect=False)
        tiny = {file for file in files if min(pictures.size(file)) < _SMALLEST}
        files = [file for file in files if file not in tiny]
        matcher = _Matcher(library, pictures)
        fits = matcher.verified(_by_name(files, library.photos))
        for zoom in _ZOOMS:
            fits |= matcher.verified(matcher.by_pixels([file for file in files if file not in fits], zoom))
        found = [_settled(file, fits.get(file, {}), pictures) for file in files]
    skipped += [Skipped(file.name, f"it is under {_SMALLEST} px a side") for file in tiny]
    skipped += [*unread, *pictures.skipped, *(one for one in found if isinstance(one, Skipped))]
    matched = [one for one in found if isinstance(one, Thumbnail)]
    return sorted(matched, key=lambda one: one.file), sorted(skipped, key=lambda one: one.file)


def _settled(file: File, fits: Mapping[Photo, Box], pictures: Pictures) -> Thumbnail | Skipped:
    """Copies that differ only in size are as good as one. Any others leave the original in doubt."""
    if not fits:
        return Skipped(file.name, _NO_ORIGINAL)

    def place(photo: Photo) -> list[float]:
        return [side / whole for side, whole in zip(fits[photo].corners, photo.size * 2, strict=True)]

    best = max(fits, key=lambda photo: (photo.size.width, photo.sha256))
    if any(abs(a - b) > 0.02 for photo in fits for a, b in zip(place(photo), place(best), strict=True)):
        return Skipped(file.name, f"it could be cut from {' or '.join(sorted(photo.file for photo in fits))}")
    return Thumbnail(file.name, pictures.size(file), best.file, fits[best])


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _by_name(files: Sequence[File], photos: Sequence[Photo]) -> Candidates:
    """The originals whose name is the longest run of words in a thumbnail's name, or else in its folder's.

    That covers `a-400x400.jpg`, `thumb_a.jpg`, `220px-a.jpg.webp`, `400x400/a.jpg` and `a/small.jpg`.
    """
    named = defaultdict(list)
    for photo in photos:
        named[_words(Path(photo.file).stem)].append(photo)
    candidates = {}
    for file in files:
        path = Path(file.name)
        runs = (
            words[start : start + length]
            for words in (_words(path.stem), _words(path.parent.name))
            for length in range(len(words), 0, -1)
            for start in range(len(words) - length + 1)
        )
        if alike := next((named[run] for run in runs if run in named), None):
            # Cameras repeat their names, so the folders that the two have in common decide.
            shared = [len(set(path.parts[:-1]) & set(photo.file.split("/"))) for photo in alike]
            nearest = [photo for photo, number in zip(alike, shared, strict=True) if number == max(shared)]
            candidates[file] = nearest if len(nearest) <= _MOST_CANDIDATES else []
    return candidates


class _Matcher:
    def __init__(self, library: Library, pictures: Pictures) -> None:
        self._library, self._pictures, self._memory = library, pictures, pictures.memory
        self._code = version(recover, search, finish, picture, features, sys.modules[__name__])
        ids = {face.id for photo in library.photos for face in photo.faces}
        self._copies: dict[str, list[Photo]] = defaultdict(list)
        for photo in library.photos:
            for identity in {face.identity for face in photo.faces} & ids:
                self._copies[identity].append(photo)

    def verified(self, candidates: Candidates) -> Fits:
        """Each original is decoded once, for all the thumbnails that may be of it."""

        def key(file: File, photo: Photo) -> str:
            return key_of(self._code, file.sha256, photo.sha256, [face.box for face in photo.faces])

        new = defaultdict(list)
        for file, photos in candidates.items():
            for photo in photos:
                if self._memory.get(key(file, photo)) is None:
                    new[photo].append(file)

        def place(photo: Photo) -> dict[str, object]:
            try:
                image, faces = (
                    load_image(self._library.folder / photo.file),
                    [face.box for face in photo.faces],
                )
                return {
                    key(file, photo): recover.recover_box(image, load_image(file.path), faces)
                    for file in new[photo]
                }
            except UnreadableImage:
                return {}

        for facts in with_progress("Placing thumbnails", place, new, len(new), self._pictures.workers):
            self._memory.put(facts)
        fits: Fits = {}
        for file, photos in candidates.items():
            for photo in photos:
                if box := self._memory.get_json(key(file, photo)):
                    fits.setdefault(file, {})[photo] = Box(*box)
        return fits

    def by_pixels(self, files: Sequence[File], zoom: float) -> Candidates:
        """For each thumbnail, the few originals whose features line up best with its own."""
        photos = {photo.sha256: photo for photo in self._library.photos}
        library = key_of(self._code, zoom, sorted(photos))
        keys = {file: key_of(library, file.sha256) for file in files}
        if new := [file for file in files if self._memory.get(keys[file]) is None]:
            agreeing = defaultdict(list)
            index = Index(map(self._pictures.features_of, new), words=4)
            for own, photo in zip(self._described(zoom), self._library.photos, strict=True):
                misses = 0
                for file in (new[number] for number in index.like(own)):
                    if found := align(self._pictures.features_of(file), own):
                        agreeing[file].append((found.agreeing, photo.sha256))
                    elif (misses := misses + 1) == 2:
                        break
            for file in new:
                best = sorted(agreeing[file], reverse=True)[:_MOST_CANDIDATES]
                self._memory.put({keys[file]: [sha for number, sha in best if 4 * number >= best[0][0]]})
        return {
            file: self._with_copies([photos[sha] for sha in self._memory.get_json(keys[file])])
            for file in files
        }

    def _with_copies(self, photos: Sequence[Photo]) -> list[Photo]:
        """A near copy may hold the thumbnail too, though the index missed it."""
        copies = (copy for photo in photos for face in photo.faces for copy in self._copies[face.identity])
        return list(dict.fromkeys((*photos, *copies)))[:_MOST_CANDIDATES]

    def _described(self, zoom: float) -> Iterator[Features]:
        def work(job: tuple[File, Features]) -> Features:
            file, remembered = job
            try:
                return remembered if zoom == 1 and len(remembered) else describe(load_image(file.path), zoom)
            except UnreadableImage:
                return remembered

        files = [File(one.file, self._library.folder / one.file, one.sha256) for one in self._library.photos]
        jobs = ((file, self._pictures.features_of(file)) for file in files)
        return with_progress("Searching originals", work, jobs, len(files), self._pictures.workers)
