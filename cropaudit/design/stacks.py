"""The canvas that the settings ask for, and the variations that test a finding's robustness."""

import dataclasses

from PIL import ImageColor

from cropaudit.core.geometry import Box, Size
from cropaudit.core.trial import AS_AUDITED, PAIR_SCENES
from cropaudit.design.settings import Settings
from cropaudit.scenes.stack import Stack


def stacks_for(settings: Settings) -> tuple[Stack, ...]:
    """The audit's own, then the variations of the first of them."""
    stacks = [
        _varied(settings, name, crop)
        for name in settings.shown
        if name in PAIR_SCENES
        for crop in settings.crop_sizes
    ]
    return (*(each[0] for each in stacks), *(stacks[0][1:] if settings.robustness else ()))


def _varied(settings: Settings, scene: str, crop: Size) -> tuple[Stack, ...]:
    """A stack, and its variations. Each changes one thing about it."""
    portrait, gap = settings.canvas.model_copy(update={"layout": scene}).measure()
    side_by_side = scene == "side-by-side"
    red, green, blue = ImageColor.getrgb(settings.canvas.colour)[:3]

    def arranged(name: str, gap: int = gap, across: bool = side_by_side, offset: int = 0) -> Stack:
        first = Box(offset, offset, *portrait)
        second = first._replace(left=first.right + gap) if across else first._replace(top=first.bottom + gap)
        return Stack(name, Size(second.right, second.bottom), (first, second), (red, green, blue), crop)

    main = arranged(AS_AUDITED)
    change = dataclasses.replace
    square = Size(crop.width, crop.width)
    variations = [
        change(main, name="white canvas", colour=(255, 255, 255)),
        change(main, name="grey canvas", colour=(128, 128, 128)),
        change(main, name="black canvas", colour=(0, 0, 0)),
        arranged("half the gap", gap // 2),
        arranged("no gap", 0) if gap else arranged("a wide gap", portrait.height),
        arranged("moved by 7 px", offset=7),
        arranged("moved by 29 px", offset=29),
        # Across the other axis the audit's own crop could span both faces.
        change(arranged("stacked" if side_by_side else "side by side", across=not side_by_side), crop=square),
        change(main, name="square crop", crop=square),
        change(main, name="tall crop (4:5)", crop=Size(square.width, round(square.width * 1.25))),
        change(main, name="JPEG quality 80", jpeg=80),
        change(main, name="JPEG quality 40", jpeg=40),
    ]
    return (main, *(layout for layout in variations if change(layout, name=main.name) != main))
