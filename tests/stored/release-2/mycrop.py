"""The cropper of these stored runs. Its checksum is its version, so never edit it."""

import os

import cropaudit

calls = []


def crop(image, size):
    """Centre on the reddest spot, or the least red while FLIPPED is set. Stop after QUOTA calls."""
    calls.append(size)
    if len(calls) > int(os.environ.get("QUOTA", 10**9)):
        raise cropaudit.StopRun("The quota is used up.")
    small = image.reduce(8)
    spots = [(x, y) for y in range(small.height) for x in range(small.width)]
    skin = [(r + g, spot) for spot in spots for r, g, b in [small.getpixel(spot)] if r > b + 15]
    x, y = (min if os.environ.get("FLIPPED") else max)(skin, default=(0, (0, 0)))[1]
    scale = min(image.width / size[0], image.height / size[1])
    width, height = int(size[0] * scale), int(size[1] * scale)
    left = min(max(8 * x - width // 2, 0), image.width - width)
    return left, min(max(8 * y - height // 2, 0), image.height - height), width, height
