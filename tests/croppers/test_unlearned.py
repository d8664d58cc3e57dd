import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cropaudit
from cropaudit.cropper_specs import resolve
from cropaudit.croppers import twitter
from cropaudit.croppers.unlearned import Origin, shapes, write_layers
from cropaudit.errors import InputError
from cropaudit.files import sha256
from cropaudit.runs.record import read_record
from tests.planted import SMALL

safetensors = pytest.importorskip("safetensors.numpy")
pytest.importorskip("torch")

ORIGIN = Origin("twitter", twitter.INFO.hashes, "drawn", "categories", 0, 1, ())


def layers(channels=20, strength=0.3):
    rng = np.random.default_rng(0)
    made = {name: rng.normal(0, 1, size).astype(np.float32) for name, size in shapes(channels, 4).items()}
    return made | {"spread": np.ones(channels, np.float32), "out": strength * made["out"]}


def save(tensors=None, **changes):
    described = json.dumps({"format": 1, **dataclasses.asdict(ORIGIN), **changes})
    safetensors.save_file(tensors or layers(), "a.safetensors", {"cropaudit": described})


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: None, "no file"),
        (lambda: Path("a.safetensors").write_text("words"), "not written by cropaudit"),
        (lambda: safetensors.save_file(layers(), "a.safetensors", {"format": "pt"}), "not written by"),
        (lambda: save(format=2, network=[]), "newer"),
        (lambda: save(weights={"fastgaze.vxm": "0" * 64}), "other weights"),
        (lambda: save(network="python:os:getcwd"), "twitter or timm"),
        (lambda: save(seed="x"), "damaged"),
        (lambda: save(layers() | {"bias": np.zeros(5, np.float32)}), "damaged"),
        (lambda: save(layers(strength=np.nan)), "damaged"),
    ],
)
def test_a_wrong_file_is_refused(assets, make, said):
    make()
    with pytest.raises(InputError, match=said):
        resolve("unlearned:a.safetensors")


@pytest.mark.parametrize(("spec", "channels"), [("twitter", 20), ("timm:resnet18.a1_in1k", 128)])
def test_only_the_layers_change_the_map(assets, cli, monkeypatch, spec, channels):
    monkeypatch.delenv("CROPAUDIT_OFFLINE")  # The weights of timm come from the model hub.
    Image.radial_gradient("L").resize((200, 50)).save("a.png")
    origin = dataclasses.replace(ORIGIN, network=spec, weights=resolve(spec).info.hashes)
    for name, strength in (("idle", 0), ("busy", 0.3)):
        write_layers(Path(name), layers(channels, strength), origin)
    own, idle, busy = (
        json.loads(cli("crop", "a.png", "--cropper", each).out)["saliency"]
        for each in (spec, "unlearned:idle", "unlearned:busy")
    )
    assert np.allclose(own, idle, atol=1e-3)
    assert not np.allclose(own, busy, atol=0.1)


def test_a_run_knows_its_file_and_whom_it_was_fitted_to(assets, drawn):
    file = Path("a.safetensors")
    fitted = tuple(face.key for face in drawn.faces if face.id in ("male0-1", "male1-4"))
    write_layers(file, layers(), dataclasses.replace(ORIGIN, fitted_to=fitted))
    design = {"faces": drawn.folder, "comparisons": ["1-4"], "controls": 4, "canvas": SMALL, "out": "run"}
    design |= {"protocol": "pairs", "genders": "male", "pairs": "all"}
    done = cropaudit.audit(["twitter", f"unlearned:{file}"], **design)
    own, changed = ([w for w in each["warnings"] if "fitted" in w] for each in done.summary["results"])
    assert not own
    assert "2 of the 12 people" in changed[0]
    record = read_record(done.folder)
    assert record.croppers[1].hashes["unlearned"] == sha256(file)
    # Its maps are its own, though the original's were made first.
    assert record.paths[f"unlearned:{file}"]["one_pass"] > 0

    write_layers(file, layers(strength=0.2), ORIGIN)
    with pytest.raises(InputError, match="version of unlearned"):
        cropaudit.audit(["twitter", f"unlearned:{file}"], **design)
