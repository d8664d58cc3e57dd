"""Croppers that cannot be imported: those behind an upload form or a URL."""

from pathlib import Path

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "recipes").glob("*.toml"))}
