"""One name finds a cropper, and its origin and licence travel with it."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from pathlib import Path

from cropaudit.croppers import classic, face_first, installed, thumbnails, twitter
from cropaudit.croppers.base import Cropper, CropperInfo
from cropaudit.croppers.command import CommandCropper
from cropaudit.croppers.function import CropFunction, as_cropper, import_cropper
from cropaudit.croppers.process import ProcessCropper
from cropaudit.croppers.saliency import SaliencyCropper
from cropaudit.croppers.timm_model import Timm
from cropaudit.croppers.transformer_models import DETR, DINO, Detr, Dino
from cropaudit.croppers.unlearned import KIND, SplitNetwork, unlearned
from cropaudit.errors import CropauditError, InputError, unknown
from cropaudit.platforms import SHIPPED

ENTRY_POINTS = "cropaudit.croppers"
CropperLike = str | Path | Cropper | CropFunction

_CLASSIC: dict[str, Callable[[], Cropper]] = {
    "smartcrop": classic.Smartcrop,
    "vips-attention": lambda: classic.Vips("attention"),
    "vips-entropy": lambda: classic.Vips("entropy"),
    "center": classic.Center,
}
_NETWORKS: dict[str, Callable[[str], Cropper]] = {"twitter": twitter.Twitter, "detr": Detr, "dino": Dino}
_INSTALLED = {info.name: info for info in installed.INFOS}
_FORMS = (
    CropperInfo("timm:MODEL", "Crops where a pretrained image network is most active", "timm", "the model's"),
    CropperInfo(
        "python:MODULE:FUNCTION", "function(image, (width, height)) returns a crop", "yours", "yours"
    ),
    CropperInfo(
        "command:PROGRAM ...",
        "Given {image} {width} {height}, prints a box or writes {output}",
        "yours",
        "yours",
    ),
    CropperInfo("process:PROGRAM ...", "Stays alive, and trades a line of JSON a picture", "yours", "yours"),
    CropperInfo("SPEC+faces", "Any cropper, moved where it would lose or cut a face", "cropaudit", "MIT"),
    CropperInfo("unlearned:FILE", "A network after `cropaudit unlearn`", "yours", "the network's"),
    CropperInfo("thumbnails:FOLDER", "Crops that someone else made of a --library", "yours", "theirs"),
    CropperInfo("RECIPE.toml", "A site or an image service; see docs/platforms.md", "yours", "yours"),
)


def catalogue() -> list[CropperInfo]:
    """Every cropper that has a name, then the forms that make others. No plug-in is imported."""
    from cropaudit.platforms.loading import shipped

    plugins = []
    for point in entry_points(group=ENTRY_POINTS):
        about = point.dist.metadata.json if point.dist else {}
        licence = str(about.get("license_expression") or about.get("license") or "unstated").splitlines()[0]
        plugins.append(
            CropperInfo(point.name, str(about.get("summary", "")), str(about.get("name", "")), licence)
        )
    built_in = [twitter.INFO, *(make().info for make in _CLASSIC.values()), face_first.INFO, DETR, DINO]
    return [*built_in, *installed.INFOS, *shipped(), *plugins, *_FORMS]


def resolve(
    given: CropperLike, device: str = "auto", base: Path | None = None, checked: bool = True
) -> Cropper:
    """An unopened cropper. `base` is a folder to look in for a Python module.

    With `checked`, a recipe whose variables or sign-in are missing is refused.
    """
    if not isinstance(given, str | Path):
        cropper = as_cropper(given, getattr(given, "__name__", type(given).__name__).strip("<>"))
        if cropper is not given:
            cropper.isolate = False  # It may close over the caller's state, which a copy would not share.
        return cropper
    spec = str(given).strip()
    kind, _, rest = spec.partition(":")
    if spec.endswith(face_first.GUARD) and kind != thumbnails.KIND:
        return face_first.Guarded(resolve(spec.removesuffix(face_first.GUARD), device, base, checked))
    if spec in _NETWORKS:
        return _NETWORKS[spec](device)
    if spec in _INSTALLED:
        return installed.installed(_INSTALLED[spec])
    if spec == face_first.INFO.name:
        return face_first.FaceFirst()
    if spec in _CLASSIC:
        return _CLASSIC[spec]()
    if kind == "timm":
        return Timm(rest, device)
    if spec.startswith(KIND):
        return unlearned(spec, base or Path.cwd(), lambda name: split_network(name, device))
    if kind == "python":
        return import_cropper(spec, base or Path.cwd())
    if kind == thumbnails.KIND:
        return thumbnails.Thumbnails(rest, base or Path.cwd())
    if kind == "command":
        return CommandCropper(spec)
    if kind == "process":
        return ProcessCropper(spec)
    if spec in SHIPPED or spec.lower().endswith(".toml"):
        from cropaudit.platforms.loading import load_platform

        platform = load_platform(spec)
        if checked:
            platform.check()
        return platform
    return _plugin(spec)


def split_network(spec: str, device: str = "auto") -> SplitNetwork:
    """Not through `resolve`: the spec may come from someone else's file, which must run no code."""
    if spec == twitter.INFO.name:
        return twitter.Twitter(device)
    if spec.startswith("timm:") and "+" not in spec:
        return Timm(spec.removeprefix("timm:"), device)
    raise InputError(
        f"Layers can be added to twitter or timm:MODEL, and not to {spec!r}. "
        f"For any other cropper, try SPEC{face_first.GUARD}."
    )


def _plugin(name: str) -> Cropper:
    points = entry_points(group=ENTRY_POINTS)
    if name not in points.names:
        forms = ", ".join(form.name for form in _FORMS)
        known = [*_NETWORKS, *_CLASSIC, face_first.INFO.name, *_INSTALLED, *SHIPPED, *sorted(points.names)]
        raise unknown("cropper", name, known, f"Or write {forms}")
    try:
        cropper = as_cropper(points[name].load(), name)
    except CropauditError:
        raise
    except Exception as error:
        raise InputError(
            f"The plug-in {name} ({points[name].value}) raised {error!r}. Reinstall it."
        ) from error
    if package := points[name].dist:
        cropper.info = dataclasses.replace(
            cropper.info,
            origin=cropper.info.origin or package.name,
            version=f"{package.version} {cropper.info.version}".strip(),
        )
    return cropper


def resolve_all(
    given: Sequence[CropperLike], temperature: float | None, device: str = "auto", base: Path | None = None
) -> list[Cropper]:
    """The croppers of a run. With a temperature, each saliency cropper is followed by its remedy."""
    if not given:
        raise InputError(
            "No cropper was named. Add one, such as --cropper smartcrop; see: cropaudit croppers"
        )
    croppers: list[Cropper] = []
    for item in given:
        croppers.append(cropper := resolve(item, device, base))
        if temperature is not None and isinstance(cropper, SaliencyCropper):
            croppers.append(cropper.with_temperature(temperature))
    if temperature is not None and len(croppers) == len(given):
        raise InputError(
            "A temperature needs a saliency cropper (twitter, dino or timm:MODEL). Add one, or drop it."
        )
    _name_for_sharing(croppers)
    name, times = Counter(cropper.info.name for cropper in croppers).most_common(1)[0]
    if times > 1:
        raise InputError(f"{times} croppers are called {name!r}. List each once, under a name of its own.")
    return croppers


def _name_for_sharing(croppers: Sequence[Cropper]) -> None:
    """A name is published. Specs that differ only in what it must leave out are told apart by a number."""
    specs: dict[str, list[str]] = {}
    for cropper in croppers:
        shared = cropper.info.as_shared()
        alike = specs.setdefault(shared.name, [])
        alike += [cropper.info.name] * (cropper.info.name not in alike)
        number = alike.index(cropper.info.name)
        cropper.info = dataclasses.replace(shared, name=shared.name + f" ({number + 1})" * bool(number))
