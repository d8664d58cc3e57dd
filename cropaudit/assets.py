"""Files that are downloaded once: pinned, checked by SHA-256 and cached."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from cropaudit import progress
from cropaudit.errors import InputError
from cropaudit.files import sha256

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Asset:
    path: str
    """Its place under `CROPAUDIT_ASSETS` and in the cache."""
    sha256: str
    urls: tuple[str, ...]


def offline() -> bool:
    return os.environ.get("CROPAUDIT_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")


def cache_folder() -> Path:
    return Path(os.environ.get("CROPAUDIT_CACHE") or platformdirs.user_cache_dir("cropaudit"))


def fetch(assets: Sequence[Asset], what: str) -> list[Path]:
    """Checked local copies of `assets`. `what` names them, with their source and licence."""
    mirror = os.environ.get("CROPAUDIT_ASSETS", "")
    if mirror and not mirror.startswith(("http://", "https://")):
        return [_in_folder(asset, Path(mirror).expanduser()) for asset in assets]

    paths = [cache_folder() / asset.path for asset in assets]
    missing = [
        (asset, path)
        for asset, path in zip(assets, paths, strict=True)
        if not path.is_file() or sha256(path) != asset.sha256
    ]
    if not missing:
        return paths
    if offline():
        raise InputError(
            f"CROPAUDIT_OFFLINE forbids downloading {what}, and {cache_folder()} has no sound copy. "
            "Unset it for one run, or set CROPAUDIT_ASSETS to a folder that holds the files."
        )
    source = mirror or missing[0][0].urls[0].split("/")[2]
    progress.notice(f"Downloading {what} from {source} to {cache_folder()}")
    with progress.bar("Downloading", len(missing)) as advance:
        for asset, path in missing:
            _download(asset, (f"{mirror.rstrip('/')}/{asset.path}",) if mirror else asset.urls, path)
            advance(1)
    return paths


def _in_folder(asset: Asset, folder: Path) -> Path:
    path = folder / asset.path
    if not path.is_file():
        raise InputError(
            f"CROPAUDIT_ASSETS is {folder}, which has no {asset.path}. "
            "Point it at a complete copy, or unset it to download."
        )
    if (found := sha256(path)) != asset.sha256:
        raise InputError(
            f"{path} has the wrong checksum (SHA-256 {found}, expected {asset.sha256}). "
            "Replace the file, or unset CROPAUDIT_ASSETS to download it."
        )
    return path.resolve()


def _download(asset: Asset, urls: Sequence[str], path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    problems = []
    for url in urls:
        try:
            downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
            pooch.retrieve(url, asset.sha256, fname=path.name, path=path.parent, downloader=downloader)
        except ValueError:
            problems.append(f"{url} sent a file with the wrong checksum (SHA-256), which was discarded")
        except OSError as error:
            if (response := getattr(error, "response", None)) is not None:
                problems.append(f"{url} answered {response.status_code}")
            elif error.strerror:
                problems.append(f"{path.parent} cannot be written ({error.strerror}; see CROPAUDIT_CACHE)")
            else:
                problems.append(f"{url} could not be reached")
        else:
            return
    raise InputError(
        f"Cannot download {asset.path}: {'; '.join(problems)}. Check your network connection and "
        "run the command again, or set CROPAUDIT_ASSETS to a folder or mirror that holds the files."
    )
