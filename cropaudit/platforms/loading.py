"""From a recipe file, or the name of one that is shipped, to a cropper."""

from pathlib import Path
from typing import Any

from cropaudit.config import read_toml
from cropaudit.croppers.base import CropperInfo
from cropaudit.errors import InputError, unknown
from cropaudit.files import check_format
from cropaudit.platforms import SHIPPED
from cropaudit.platforms.base import Platform, describe
from cropaudit.platforms.recipe import FORMAT, BrowserRecipe, ServiceRecipe
from cropaudit.platforms.service import Service
from cropaudit.platforms.steps import RecipeProbe

_KINDS: dict[str, type[BrowserRecipe | ServiceRecipe]] = {"browser": BrowserRecipe, "http": ServiceRecipe}


def shipped() -> list[CropperInfo]:
    return [describe(read_recipe(path)) for path in SHIPPED.values()]


def load_platform(spec: str) -> Platform:
    recipe = read_recipe(SHIPPED.get(spec) or Path(spec).expanduser())
    return RecipeProbe(recipe) if isinstance(recipe, BrowserRecipe) else Service(recipe)


def read_recipe(path: Path) -> BrowserRecipe | ServiceRecipe:
    data = _gathered(path, ())
    if not isinstance(kind := data.get("kind"), str) or kind not in _KINDS:
        found = f"has the kind {kind!r}" if kind else "has no kind"
        raise InputError(f'{path} {found}. Start a recipe with kind = "browser" or kind = "http".')
    return _KINDS[kind].parse(data, path)


def _gathered(path: Path, above: tuple[Path, ...]) -> dict[str, Any]:
    """A recipe over the one that it `extends`: tables are merged, and everything else is replaced."""
    data = {"name": path.stem} | read_toml(path)
    check_format(data.get("format", FORMAT), FORMAT, path)
    if "extends" not in data:
        return data
    name = str(data.pop("extends"))
    if not (parent := SHIPPED.get(name) or path.parent / name).is_file():
        raise InputError(f"{path}: {unknown('recipe', name, SHIPPED, 'Or name a file beside this one.')}")
    if parent.resolve() in (above := (*above, path.resolve())):
        raise InputError(f"{path} extends itself, through {name}. Remove one `extends`.")
    under = _gathered(parent, above)
    return under | {
        key: under[key] | value if isinstance(value, dict) and isinstance(under.get(key), dict) else value
        for key, value in data.items()
    }
