"""Trace a person once, into passes from which a picture in any skin tone is a weighted sum."""

from dataclasses import dataclass

import numpy as np

from tools.twins import (
    backdrop,
    body,
    camera,
    clothes,
    colour,
    eyes,
    facial_hair,
    hair,
    lighting,
    skin,
    strands,
)
from tools.twins.camera import OVERSAMPLE, SHAPE, resolve
from tools.twins.fields import Array
from tools.twins.mesh import Mesh, join, sphere
from tools.twins.people import Person
from tools.twins.surface import Illumination, Patch, illuminate
from tools.twins.tones import SHEEN, Tone
from tools.twins.tracing import Hits, Scene

FAR = 1000
MID_TONE = 0.28


@dataclass(frozen=True)
class Passes:
    fixed: Array
    """Everything that the skin's colour does not touch, the skin's own sheen included."""
    skin: Array
    lips: Array
    bounce: Array
    regions: Array
    """The bare forehead and cheeks, numbered from 1."""
    box_width: int

    def picture(self, tone: Tone) -> Array:
        return colour.encode(
            self.fixed + self.skin * tone.skin + self.lips * tone.lips + self.bounce * tone.skin**2
        )


def render(person: Person, light: lighting.Lighting) -> Passes:
    sitter = body.build(person)
    view = camera.aim(sitter, person.rng("camera"))
    lights = lighting.lights(light, view.axes)
    head, eyeballs, garments = (
        sitter.mesh(skin.LEVELS),
        list(sitter.eyeballs()),
        clothes.dress(person, sitter),
    )
    parts = [head, *(sphere(*ball) for ball in eyeballs), *(garment.mesh for garment in garments)]
    mesh, locks = join(parts), hair.grow(person, sitter)
    scene = Scene(mesh, locks[1].points)
    hits = scene.look(view)
    on_skin, *others = _split(parts, hits, illuminate(scene, mesh, hits, lights), lights, view.axes)
    both = [eyes.Eye(patch, centre) for patch, (centre, _) in zip(others[:2], eyeballs, strict=True)]

    shaded = skin.shade(person, on_skin, eyes.lash_line(person, both))
    fixed = np.zeros((SHAPE[0] * SHAPE[1], 3), np.float32)
    fixed[on_skin.hits.samples] = shaded.sheen
    for eye in both:
        fixed[eye.patch.hits.samples] = eyes.shade(person, eye, view)
    for garment, patch in zip(garments, others[2:], strict=True):
        fixed[patch.hits.samples] = clothes.shade(garment, patch, person.rng("weave"))

    depth = np.full(len(fixed), FAR, np.float32)
    depth[hits.samples] = hits.blend(view.project(mesh.points)[1])
    empty = depth == FAR
    layers = [facial_hair.brows(person, head), facial_hair.lashes(person, [eye.lids() for eye in both])]
    if person.beard != "none":
        layers.append(facial_hair.beard(person, head))
    uncovered = np.ones(len(fixed), np.float32)
    for layer in (*layers, *locks):
        samples, distance, colours, opacity = strands.draw(layer, scene, view, lights, depth)
        depth[samples] = np.where(opacity > 0.9, np.minimum(distance + 0.15, depth[samples]), depth[samples])
        fixed[samples] += (colours - fixed[samples]) * opacity[:, None]
        uncovered[samples] *= 1 - opacity

    region = shaded.region * (uncovered[on_skin.hits.samples] > 0.98)
    gain = 2**light.stops / _meter(shaded, region)
    showing = gain * uncovered[on_skin.hits.samples, None]
    lips = shaded.lips[:, None]
    behind = resolve((uncovered * empty).reshape(SHAPE))[..., None] * 2**light.stops
    regions = on_skin.image(shaded.region)[::OVERSAMPLE, ::OVERSAMPLE] * (
        resolve(uncovered.reshape(SHAPE)) > 0.98
    )
    return Passes(
        gain * resolve(fixed.reshape(*SHAPE, 3))
        + behind * backdrop.paint(person.rng("backdrop")) * lights[0].colour,
        resolve(on_skin.image(shaded.diffuse * (1 - lips) * showing)),
        resolve(on_skin.image(shaded.diffuse * lips * showing)),
        resolve(on_skin.image(shaded.bounce * (1 - lips) * showing)),
        regions.astype(np.uint8),
        view.box_width,
    )


def outline(person: Person) -> Array:
    """The share of each pixel that the person covers, hair by hair."""
    sitter = body.build(person)
    view = camera.aim(sitter, person.rng("camera"))
    head, locks = sitter.mesh(skin.LEVELS), hair.grow(person, sitter)
    mesh = join([head, *(garment.mesh for garment in clothes.dress(person, sitter))])
    clear = np.ones(SHAPE[0] * SHAPE[1], np.float32)
    clear[Scene(mesh, locks[1].points).look(view).samples] = 0
    depth = clear * FAR
    for layer in (*locks, *([facial_hair.beard(person, head)] if person.beard != "none" else [])):
        samples, opacity = strands.covered(layer, view, depth)
        clear[samples] *= 1 - opacity
    return 1 - resolve(clear.reshape(SHAPE))


def _meter(shaded: skin.Shaded, region: Array) -> float:
    """Read the light from a mid-tone face. A camera's own meter would expose each twin differently."""
    seen = (MID_TONE * shaded.diffuse + MID_TONE**2 * shaded.bounce + shaded.sheen) @ colour.LUMINANCE
    medians = [np.median(seen[region == number]) for number in np.unique(region[region > 0])]
    return float(np.cbrt(medians).mean() ** 3 / (MID_TONE + SHEEN))


def _split(
    parts: list[Mesh], hits: Hits, light: Illumination, lights: list[lighting.Light], axes: Array
) -> list[Patch]:
    patches, start = [], 0
    for part in parts:
        end = start + len(part.points)
        own = hits[np.flatnonzero((hits.corners[:, 0] >= start) & (hits.corners[:, 0] < end))]
        share = Illumination(light.irradiance[start:end], light.scattered[start:end], light.lit[start:end])
        patches.append(Patch(Hits(own.samples, own.corners - start, own.weights), part, share, lights, axes))
        start = end
    return patches
