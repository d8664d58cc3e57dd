"""A planted secret, and the search for it in every byte that an audit leaves."""

import json
import zipfile
from pathlib import Path

TOKEN = "zq7Xw/9Kv+Jb4'Hq8\\Zr2é&Nf6Ty1Vx5Qj3Wk"
PIECES = ["zq7Xw", "9Kv", "Zr2", "Nf6Ty", "y1Vx5", "Qj3Wk"]


def audit_without_a_leak(cli, faces, croppers, **settings):
    """Watch, check and pack in the current folder. Returns each cropper's causes of failure, as text."""
    small = {"faces": str(faces.folder), "pairs": 2, "controls": 4, "workers": 1, "canvas.size": "64x330"}
    settings = small | {"croppers": croppers, "out": "series", "alerts.failures": 1} | settings
    Path("a.toml").write_text("\n".join(f"{key} = {json.dumps(value)}" for key, value in settings.items()))
    said = [cli("watch", "a.toml")]
    (run,) = Path("series").glob("20*")
    said += [
        cli("check", run, "--junit", "junit.xml", "--markdown", "check.md"),
        cli("pack", run, "--out", "run.zip"),
    ]
    with zipfile.ZipFile("run.zip") as archive:
        archive.extractall("unpacked")
    Path("printed").write_text("".join(each.out + each.err for each in said))
    assert Path("junit.xml").exists()
    assert not leaks()
    return [str(result["failures"]) for result in json.loads((run / "summary.json").read_text())["results"]]


def leaks():
    """Three letters would turn up in a picture by chance."""
    files = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    return [
        (path, piece)
        for path in files
        for piece in PIECES
        if len(piece) > 3 and piece.encode() in files[path]
    ]
