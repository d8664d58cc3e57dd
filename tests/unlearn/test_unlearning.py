import json
import shlex
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from cropaudit.core.geometry import Box, Size
from cropaudit.croppers.unlearned import read_layers, through
from cropaudit.faces.set_files import load_faces
from cropaudit.runs.record import read_record
from tests.planted import draw_set

torch = pytest.importorskip("torch")

from cropaudit.unlearn.features import cover  # noqa: E402
from cropaudit.unlearn.labels import by_category, by_sreds  # noqa: E402
from cropaudit.unlearn.readers import probe_accuracy  # noqa: E402
from cropaudit.unlearn.training import Shelf, train  # noqa: E402


def planted(seed, device="cpu"):
    """A row of cells. The face, in the first, scores 1 less if darker, and a channel gives that away."""
    rng, cast = np.random.default_rng(seed), torch.arange(4).expand(100, 4)[..., None]
    features = torch.tensor(rng.normal(0, 0.2, (100, 4, 1, 6, 3)), dtype=torch.float32)
    features[:, :, 0, 0] += torch.tensor([[4, 3, 0], [4, 3, 0], [3, 3, 2], [3, 3, 2]])
    covers = torch.eye(6)[0].expand(100, 4, 1, 1, 6)
    return Shelf(*(each.to(device) for each in (features, covers, cast)))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_training_closes_a_planted_gap_and_keeps_the_face(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("There is no GPU.")
    network = SimpleNamespace(device=device, read_out=lambda features: features[..., 0])

    def trained(steps, seed):
        labels = [False, None, True, True]
        return train(network, [planted(0, device)], labels, steps, np.random.default_rng(seed))

    layers = {name: torch.tensor(each) for name, each in trained(150, 0).items()}
    maps = through(layers, planted(1).features)[:, :, 0, :, 0]
    assert abs(maps[:, :2, 0].mean() - maps[:, 2:, 0].mean()) < 0.25
    assert (maps.argmax(-1) == 0).all()
    first, again, other = (trained(2, seed)["out"] for seed in (0, 0, 1))
    assert np.allclose(first, again)
    assert not np.allclose(first, other)


def test_the_probe_reads_tone_but_gains_nothing_from_knowing_people():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(100), 3)
    darker, looks = people < 25, torch.tensor(rng.normal(size=(100, 8))[people], dtype=torch.float32)
    assert 0.35 < probe_accuracy(looks, darker, people, 0) < 0.65
    looks[darker, 0] += 6
    assert probe_accuracy(looks, darker, people, 0) > 0.9


def test_a_face_is_shared_among_its_cells():
    shares = cover([Box(25, 0, 100, 10)], Size(200, 100), torch.zeros(2, 4, 1))
    assert shares.tolist() == [[[0.25, 0.5, 0.25, 0], [0, 0, 0, 0]]]


def test_sreds_tells_the_lightest_twins_from_the_darkest_without_their_labels(assets):
    twins = load_faces("twins")
    some = replace(twins, faces=tuple(face for face in twins.faces[:24] if face.category in (1, 4)))
    unlabelled = replace(some, faces=tuple(replace(face, category=None) for face in some.faces))
    assert list(by_sreds(unlabelled).values()) == list(by_category(some).values())


def test_its_figures_are_those_of_an_audit_of_people_that_it_never_saw(assets, cli):
    done = cli("unlearn", "--budget", 40, "--steps", 20, "--workers", 1, "--out", "new/a.st", "--json")
    twins, london = json.loads(done.out)["audits"]
    assert (twins["faces"], london["faces"]) == ("twins", "london")
    audit = cli(*shlex.split(twins["command"])[1:], "--workers", 1, "--out", "run", "--json")
    for card, result in zip(twins["results"], json.loads(audit.out)["results"], strict=True):
        assert card["measures"] == [each for each in result["measures"] if each["whole"]]
        assert not [warning for warning in result["warnings"] if "fitted" in warning]
    tested = {face.identity for face in read_record(Path("run")).faces.faces}
    keys = read_layers(Path("new/a.st"))[1].fitted_to
    trained = {face.identity for face in load_faces("twins").faces if face.key in keys}
    assert trained
    assert trained.isdisjoint(tested)


def test_what_cannot_work_is_refused_before_training(assets, cli):
    assert "+faces" in cli("unlearn", "--cropper", "smartcrop").err
    assert "has 4 and 4" in cli("unlearn", "--faces", draw_set("few", each=1).folder).err
    Path("unlearned.safetensors").write_text("mine")
    assert (cli("unlearn").status, Path("unlearned.safetensors").read_text()) == (2, "mine")
