"""The checks and measurements that one picture goes through on its way into a set."""

import io
from dataclasses import dataclass

from PIL import Image

from cropaudit.core.face import Face
from cropaudit.core.geometry import Box, Size
from cropaudit.facebuild.duplicates import thumbnail
from cropaudit.facebuild.rejections import Reason, Refusal
from cropaudit.faces.detection import Detection, Detector, aligned
from cropaudit.faces.framing import PORTRAIT, frame, padded_share, window
from cropaudit.faces.measures import measured
from cropaudit.faces.pictures import WHOLE_SIDE
from cropaudit.tone.reading import NoTone, Reading, read_tone
from cropaudit.tone.skin import SIDE

MIN_FACE = 80
"""The least height of a face, in pixels."""
_BYSTANDER = 0.25
"""Another face is overlooked if it is under this share of the main one's height."""
_UPRIGHT_SCORE, _BETTER_BY = 0.89, 0.03
"""YuNet also fires on faces that are upside down, but less surely than on upright ones."""
_TURNS = {90: Image.Transpose.ROTATE_270, 180: Image.Transpose.ROTATE_180, 270: Image.Transpose.ROTATE_90}
_TRIAL_SIDE = 320
_KEPT_SHAPE = Size(1600, 1200)
"""The most that is kept around a face. It is wider than a portrait, for the sake of other layouts."""
_TURNED = "turned {}° clockwise to be upright"
_MUCH_PADDING = 0.2


@dataclass(frozen=True)
class Measurements:
    box: Box
    """In the picture that is kept."""
    source_box: Box
    """In the original, once that is upright."""
    padded: float
    background: float | None
    contrast: float | None
    reading: Reading | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Whole:
    jpeg: bytes | None
    """`None` where the face's surroundings are the whole picture already."""
    box: Box


@dataclass(frozen=True)
class Accepted:
    finding: Measurements
    jpeg: bytes
    thumbnail: bytes
    whole: Whole


def examine(
    image: Image.Image, detector: Detector, min_face: int = MIN_FACE, from_cmyk: bool = False
) -> Accepted | Refusal:
    image, found, turn = _find_upright(image, detector)
    if not found:
        return Refusal(Reason.NO_FACE, "no face was found")
    face = found[0]
    if (faces := sum(other.box.height >= _BYSTANDER * face.box.height for other in found)) > 1:
        return Refusal(Reason.SEVERAL_FACES, f"{faces} faces were found; crop the picture to one")
    if face.box.height < min_face:
        return Refusal(Reason.TOO_SMALL, f"the face is {face.box.height} px high, under {min_face}")

    notes = [_TURNED.format(turn)] if turn else []
    if any(window(face.box).holds(other.box.centre) for other in found[1:]):
        notes.append("a small second face is in the portrait")
    if (padded := padded_share(face.box, image.size)) > _MUCH_PADDING:
        notes.append(f"tightly cropped: {padded:.0%} of the portrait is padding")
    level = aligned(image, face, SIDE)
    try:
        reading = read_tone(level, image, from_cmyk)
    except NoTone as why:
        reading = None
        notes.append(f"no tone: {why}")
    kept, box = _surroundings(image, face.box)
    look = measured(Face("", "", "", box, ""), _rough_portrait(kept, box))
    finding = Measurements(
        box, face.box, round(padded, 3), look.background, look.contrast, reading, tuple(notes)
    )
    return Accepted(finding, _jpeg(kept), thumbnail(level), _whole(image, finding))


def whole_of(image: Image.Image, finding: Measurements) -> Whole:
    """For a picture that was examined before whole pictures were kept."""
    turns = [way for turn, way in _TURNS.items() if _TURNED.format(turn) in finding.notes]
    return _whole(image.transpose(turns[0]) if turns else image, finding)


def _whole(upright: Image.Image, finding: Measurements) -> Whole:
    view = window(finding.source_box, _KEPT_SHAPE)
    if max(view.left, view.top, upright.width - view.right, upright.height - view.bottom) <= 0:
        return Whole(None, finding.box)
    if (scale := min(WHOLE_SIDE / max(upright.size), 1)) < 1:
        size = (max(1, round(upright.width * scale)), max(1, round(upright.height * scale)))
        upright = upright.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
    left, top, width, height = (round(side * scale) for side in finding.source_box)
    return Whole(_jpeg(upright), Box(left, top, max(width, 1), max(height, 1)))


def _jpeg(image: Image.Image) -> bytes:
    """The pixels alone: a photograph's metadata can hold a name or a place."""
    image.info, saved = {}, io.BytesIO()
    image.save(saved, "JPEG", quality=95, subsampling=0)
    return saved.getvalue()


def _find_upright(image: Image.Image, detector: Detector) -> tuple[Image.Image, list[Detection], int]:
    """A scan, or a photo stripped of its EXIF, may lie on its side."""
    found = detector.find(image)
    if (score := found[0].score if found else 0) >= _UPRIGHT_SCORE:
        return image, found, 0
    small = image.reduce(-(-max(image.size) // _TRIAL_SIDE))
    scores = {
        turn: max((face.score for face in detector.find(small.transpose(way))), default=0)
        for turn, way in _TURNS.items()
    }
    turn = max(scores, key=scores.__getitem__)
    if scores[turn] < max(_UPRIGHT_SCORE, score + _BETTER_BY):
        return image, found, 0
    turned = image.transpose(_TURNS[turn])
    return turned, detector.find(turned), turn


def _rough_portrait(image: Image.Image, face: Box) -> Image.Image:
    """The portrait with only the detail that `measured` looks at. A sharp one adds half to an import."""
    small = Size(-(-PORTRAIT.width // 4), -(-PORTRAIT.height // 4))
    shrink = max(1, window(face).height // small.height)
    rough = frame(image.reduce(shrink), Box(*(round(side / shrink) for side in face)), small)
    return rough.resize((small.width * 4, small.height * 4), Image.Resampling.NEAREST)


def _surroundings(image: Image.Image, face: Box) -> tuple[Image.Image, Box]:
    """The part of the picture that a portrait could need, never enlarged, and the face's box in it."""
    view = window(face, _KEPT_SHAPE)
    left, top = max(view.left, 0), max(view.top, 0)
    right, bottom = min(view.right, image.width), min(view.bottom, image.height)
    if (scale := min(_KEPT_SHAPE.height / view.height, 1)) < 1:
        size = (max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale)))
        kept = image.resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom), reducing_gap=2)
    else:
        kept = image.crop((left, top, right, bottom))
    return kept, Box(*(round(side * scale) for side in (face.left - left, face.top - top, *face[2:])))
