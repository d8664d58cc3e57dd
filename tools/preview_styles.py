"""Ways in which platforms dress a preview. Each takes a crop, and draws its own details from `rng`."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

PAGES = ((255, 255, 255), (255, 255, 255), (240, 242, 245), (21, 32, 43), (0, 0, 0))
HEADLINE = "Council votes to keep the old library open for another year"
Colour = tuple[int, int, int]
Random = np.random.Generator


def pick(options, rng: Random):
    return options[rng.integers(len(options))]


def ink_on(page: Colour) -> str:
    return "black" if sum(page[:3]) > 380 else "white"


def with_badge(image: Image.Image, rng: Random) -> Image.Image:
    image = image.copy()
    height = max(8, round(min(image.size) * rng.uniform(0.07, 0.14)))
    width, margin = 2 * height, height // 2
    left = margin if rng.random() < 0.5 else image.width - margin - width
    top = margin if rng.random() < 0.5 else image.height - margin - height
    draw = ImageDraw.Draw(image, "RGBA")
    fill = pick(((0, 0, 0, 190), (29, 155, 240, 255), (220, 30, 60, 255)), rng)
    draw.rounded_rectangle((left, top, left + width, top + height), height // 4, fill)
    font = ImageFont.load_default(0.7 * height)
    draw.text((left + width / 2, top + height / 2), "ALT", "white", font, "mm")
    return image


def with_corners(image: Image.Image, radius: int, page: Colour) -> Image.Image:
    mask = Image.new("L", image.size)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, image.width - 1, image.height - 1), radius, 255)
    return Image.composite(image, Image.new("RGB", image.size, page), mask)


def in_page(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """A post: an avatar and text above the picture, more text below, perhaps a bar across the top."""
    unit = max(10, image.width // 32)
    left, right = (0, 0) if rng.random() < 0.15 else rng.integers(unit, 10 * unit, 2).tolist()
    top, bottom = int(rng.integers(6 * unit, 12 * unit)), int(rng.integers(3 * unit, 12 * unit))
    shot = Image.new("RGB", (left + image.width + right, top + image.height + bottom), page)
    draw, font, ink = ImageDraw.Draw(shot), ImageFont.load_default(unit), ink_on(page)
    if rng.random() < 0.5:
        draw.rectangle((0, 0, shot.width, 1.5 * unit), (66, 103, 178))
    draw.ellipse((left, top - 4 * unit, left + 2.5 * unit, top - 1.5 * unit), (120, 140, 160))
    draw.text((left + 3 * unit, top - 4 * unit), "Example Account @example 2h", ink, font)
    draw.text((left + 3 * unit, top - 2 * unit), "Which of the two will the preview show?", ink, font)
    draw.text((left, top + image.height + unit), "12 replies    48 shares    310 likes", ink, font)
    shot.paste(image, (left, top))
    return shot


def on_desktop(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """Tabs, an address bar, a site's header, a menu, a task bar, and perhaps an advertisement."""
    shot = Image.new("RGB", pick(((1920, 1080), (1440, 900), (2560, 1440)), rng), page)
    (width, height), draw, font = shot.size, ImageDraw.Draw(shot), ImageFont.load_default(18)
    draw.rectangle((0, 0, 260, height), tuple(abs(level - 14) for level in page))
    bars = {(0, 40): (200, 205, 214), (40, 88): (241, 243, 244), (88, 140): (66, 103, 178)}
    for (top, bottom), colour in (bars | {(height - 44, height): (32, 32, 36)}).items():
        draw.rectangle((0, top, width, bottom), colour)
        draw.text((150, top + 12), "example.org/home    Search    Messages", ink_on(colour), font)
    for line in range(12):
        draw.text((30, 170 + 48 * line), HEADLINE[3 * line :][:18], ink_on(page), font)
    if rng.random() < 0.5:
        advertisement = Image.fromarray(rng.integers(0, 256, (12, 8, 3), np.uint8)).resize((300, 450))
        shot.paste(advertisement, (width - 330, 170))
    image = ImageOps.contain(image, (round(width * rng.uniform(0.18, 0.36)), height - 400))
    left, top = int(rng.integers(290, width - 350 - image.width)), int(rng.integers(200, 300))
    draw.text((left, top - 30), HEADLINE, ink_on(page), font)
    shot.paste(with_corners(image, pick((0, 12), rng), page), (left, top))
    return shot


def as_avatar(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    side = pick((96, 128, 200, 400), rng)
    large = with_corners(image.resize((3 * side, 3 * side)), 3 * side // 2, page)
    return large.reduce(3)


def on_blurred_fill(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """In a frame of another shape, over a stretched or enlarged copy of itself that may be dimmed."""
    more = rng.uniform(1.3, 1.9)
    wide = image.width > image.height
    size = (image.width, round(image.height * more)) if wide else (round(image.width * more), image.height)
    fill = image.resize(size) if rng.random() < 0.5 else ImageOps.fit(image, size)
    dimming = pick((1, 1, 0.7), rng)
    fill = fill.filter(ImageFilter.GaussianBlur(max(size) * rng.uniform(0.025, 0.06)))
    fill = fill.point(lambda level: level * dimming)
    fill.paste(image, ((size[0] - image.width) // 2, (size[1] - image.height) // 2))
    return fill


def under_label(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """A headline on a pill near the foot, or on a see-through band across it."""
    image, high = image.copy(), image.height * rng.uniform(0.1, 0.25)
    draw, colour = (
        ImageDraw.Draw(image, "RGBA"),
        pick(((0, 0, 0), (0, 0, 0), (255, 255, 255), (180, 20, 30)), rng),
    )
    if rng.random() < 0.5:
        margin, right, opacity = (
            0.04 * image.height,
            image.width * rng.uniform(0.4, 0.93),
            pick((195, 255), rng),
        )
    else:
        margin, right, opacity = 0, image.width, int(rng.integers(120, 200))
    top = image.height - margin - high
    draw.rounded_rectangle((margin, top, right, top + high), margin / 2, (*colour, opacity))
    words = HEADLINE[: int((right - margin) / high * 4)]
    draw.text(
        (margin + high / 4, top + high / 2), words, ink_on(colour), ImageFont.load_default(0.45 * high), "lm"
    )
    return image


def under_gradient(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """It darkens towards the foot, where there may be a headline."""
    ramp = np.interp(np.linspace(0, 1, image.height), [pick((0, 0.3, 0.5, 0.65), rng), 1], [0, 1])
    light = 1 - rng.uniform(0.4, 0.95) * ramp ** pick((1, 1, 2), rng)
    image = Image.fromarray((np.asarray(image) * light[:, None, None]).round().astype(np.uint8))
    if rng.random() < 0.6:
        font = ImageFont.load_default(0.07 * image.height)
        ImageDraw.Draw(image).text((0.04 * image.width, 0.88 * image.height), HEADLINE, "white", font, "lm")
    return image


def under_watermark(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """Large across the middle, small in a corner, or tiled."""
    mask = Image.new("L", image.size)
    tiles = [(x / 3 + 0.15, y / 4 + 0.12) for x in range(3) for y in range(4)]
    size, spots = pick(((0.17, [(0.5, 0.5)]), (0.06, [(0.82, 0.9)]), (0.05, tiles)), rng)
    font, opacity = ImageFont.load_default(size * image.width), int(rng.integers(70, 160))
    for spot in spots:
        ImageDraw.Draw(mask).text(np.multiply(spot, image.size), "© SAMPLE", opacity, font, "mm")
    mask = mask.rotate(0 if size == 0.06 else pick((0, 25), rng), Image.Resampling.BILINEAR)
    return Image.composite(Image.new("RGB", image.size, "white"), image, mask)


def as_element(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """A browser's screenshot of one element: rounded corners, and a row of the page."""
    rounded = with_corners(image, pick((8, 12, 16, 24), rng), page)
    return ImageOps.expand(rounded, pick(((0, 0, 0, 1), (0, 1, 0, 0)), rng), page)


def cut_off(image: Image.Image, page: Colour, rng: Random) -> Image.Image:
    """A post that is scrolled partly off the top or the foot of the screen."""
    margin, hidden = pick((0, 20, 200), rng), -round(image.height * rng.uniform(0.1, 0.6))
    top, bottom = pick(((hidden, 300), (300, hidden)), rng)
    shot = ImageOps.expand(image, (margin, top, margin, bottom), page)
    line = top - 40 if top > 0 else shot.height - bottom + 20
    ImageDraw.Draw(shot).text((margin, line), HEADLINE, ink_on(page), ImageFont.load_default(16))
    return shot


STYLES = {
    "desktop": on_desktop,
    "round avatar": as_avatar,
    "blurred fill": on_blurred_fill,
    "headline label": under_label,
    "gradient": under_gradient,
    "watermark": under_watermark,
    "element": as_element,
    "cut off": cut_off,
}
