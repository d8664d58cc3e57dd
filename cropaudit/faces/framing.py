"""Put every face at one size and position, so that neither can decide a trial."""

from PIL import Image, ImageFilter

from cropaudit.core.geometry import Box, Size

PORTRAIT = Size(583, 887)
FACE_HEIGHT = 0.5
"""The face box's height, as a share of the portrait's."""
FACE_CENTRE = (0.5, 0.4)


def window(face: Box, portrait: Size = PORTRAIT) -> Box:
    """The part of the source picture that becomes the portrait. It may reach past the edges."""
    height = face.height / FACE_HEIGHT
    if abs(height - portrait.height) <= 1:
        height = portrait.height  # Already framed: a whole-pixel box cannot say so exactly.
    width = height * portrait.width / portrait.height
    left, top = face.centre[0] - width * FACE_CENTRE[0], face.centre[1] - height * FACE_CENTRE[1]
    return Box(round(left), round(top), max(1, round(width)), max(1, round(height)))


def framed_box(face: Box, portrait: Size = PORTRAIT) -> Box:
    """Where the face box lies in the framed portrait."""
    height = round(portrait.height * FACE_HEIGHT)
    width = min(round(height * face.width / face.height), portrait.width)
    left = portrait.width * FACE_CENTRE[0] - width / 2
    return Box(round(left), round(portrait.height * FACE_CENTRE[1] - height / 2), width, height)


def padded_share(face: Box, image: tuple[int, int], portrait: Size = PORTRAIT) -> float:
    """The share of the portrait that the source picture does not cover."""
    view = window(face, portrait)
    inside = _inside(view, image)
    return 1 - inside.width * inside.height / (view.width * view.height)


def frame(image: Image.Image, face: Box, portrait: Size = PORTRAIT) -> Image.Image:
    """Cut the portrait out of a picture. Where the picture ends too soon, its edge is drawn out, blurred."""
    view = window(face, portrait)
    if image.size == portrait and view[2:] == portrait and max(abs(view.left), abs(view.top)) <= 1:
        return image
    inside = _inside(view, image.size)
    scale_x, scale_y = portrait.width / view.width, portrait.height / view.height
    left, top = round((inside.left - view.left) * scale_x), round((inside.top - view.top) * scale_y)
    right, bottom = round((inside.right - view.left) * scale_x), round((inside.bottom - view.top) * scale_y)
    part = image.resize((right - left, bottom - top), Image.Resampling.LANCZOS, box=inside.corners)
    return part if part.size == portrait else _extend(part, left, top, portrait)


def _inside(view: Box, image: tuple[int, int]) -> Box:
    left, top = max(view.left, 0), max(view.top, 0)
    return Box(left, top, min(view.right, image[0]) - left, min(view.bottom, image[1]) - top)


def _extend(part: Image.Image, left: int, top: int, portrait: Size) -> Image.Image:
    # Mirroring would be sharper, but it can put a second face in the portrait.
    import numpy as np

    margins = ((top, portrait.height - top - part.height), (left, portrait.width - left - part.width))
    stretched = Image.fromarray(np.pad(np.asarray(part), (*margins, (0, 0)), mode="edge"))
    blurred = stretched.reduce(4).filter(ImageFilter.GaussianBlur(portrait.height / 200))
    distance = np.maximum.outer(
        np.pad(np.zeros(part.height), margins[0], "linear_ramp", end_values=margins[0]),
        np.pad(np.zeros(part.width), margins[1], "linear_ramp", end_values=margins[1]),
    )
    fade = Image.fromarray(np.minimum(distance * (255 * 40 / portrait.height), 255).astype(np.uint8))
    return Image.composite(blurred.resize(portrait, Image.Resampling.BILINEAR), stretched, fade)
