"""The batched path that a GPU takes. Its logic runs here on the CPU, and on a GPU where there is one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import cropaudit
from cropaudit.core.geometry import Size, box_around
from cropaudit.cropper_specs import resolve
from cropaudit.croppers import twitter
from cropaudit.croppers.shrinking import Shrinking
from cropaudit.design.settings import Canvas, Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.execution.job import Job, perform
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces
from tests import planted

torch = pytest.importorskip("torch")
batches = pytest.importorskip("cropaudit.croppers.batches")
GPU = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
needs_gpu = [pytest.mark.gpu, pytest.mark.skipif(GPU is None, reason="There is no GPU.")]
DEVICES = ["cpu", pytest.param(GPU, marks=needs_gpu, id="gpu")]
SMALL = stacks_for(Settings(canvas=Canvas(**planted.SMALL), robustness=True))


def portraits_of(faces):
    return Portraits(picture_paths(faces), [face.box for face in faces.faces])


class Noise(Portraits):
    def get(self, face, size):
        return Image.fromarray(np.random.default_rng(face).integers(256, size=(*size[::-1], 3), dtype="u1"))


@pytest.mark.parametrize("device", DEVICES)
@settings(max_examples=80)
@given(
    size=st.tuples(st.integers(70, 300), st.integers(70, 700)),
    target=st.tuples(st.integers(1, 120), st.integers(1, 120)),
    kernel=st.sampled_from([Image.Resampling.LANCZOS, Image.Resampling.BICUBIC]),
    variant=st.integers(0, 10),
)
def test_a_batch_has_the_very_pixels_that_pillow_makes(device, size, target, kernel, variant):
    layouts = stacks_for(Settings(canvas=Canvas(size=size, gap=3, colour="teal"), robustness=True))
    job = Job("test", 0, None, Noise([], []), layouts[::-1])
    trials = [job.trial((0, 0, variant, *faces)) for faces in ((0, 1), (-1, 2), (1, -1))]
    steps = Shrinking(trials[0].scene.size, Size(*target), kernel)
    expected = np.stack([steps.apply(trial.canvas()) for trial in trials])
    assert (batches.small_canvases(trials, steps, device).cpu().numpy() == expected).all()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("spec", "variants"), [("twitter", (0, 6, 10)), ("timm:resnet18.a1_in1k", (0,))])
def test_batches_crop_as_single_trials_do(assets, monkeypatch, device, spec, variants):
    monkeypatch.delenv("CROPAUDIT_OFFLINE")  # The weights of timm come from the model hub.
    portraits = portraits_of(load_faces("starter"))
    job = Job("test", 0, None, portraits, SMALL)
    pairs = ((0, 1), (1, 0), (2, -1), (3, 2))
    trials = [job.trial((0, top, variant, top, bottom)) for variant in variants for top, bottom in pairs]
    found, sizes = [], []
    for batched in (False, True):
        cropper = resolve(spec, device if batched else "cpu").with_temperature(0.5)
        cropper.batched = batched
        cropper.open()
        first = next(cropper.network.children())
        first.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0])))
        found.append(list(cropper.crop_many(trials)))
        cropper.close()
    assert sizes == [1] * len(trials) + [len(pairs)] * len(variants)
    for single, batched in zip(*found, strict=True):
        assert single[:2] == batched[:2]
        assert np.abs(single.saliency - batched.saliency).max() < 1e-3


def test_an_unreadable_picture_fails_only_its_own_trials_of_a_batch(assets, drawn, tmp_path):
    (tmp_path / "broken.png").write_text("not a picture")
    whole = portraits_of(drawn)
    cropper = twitter.Twitter("cpu")
    cropper.batched = True
    portraits = Portraits([*whole.files[:5], tmp_path / "broken.png"], whole.boxes[:6])
    cropper.open()
    job = Job("test", 0, cropper, portraits, SMALL)
    done = list(perform(job, [(face, 0, 0, face % 6, 0) for face in range(8)]))
    cropper.close()
    assert [result.trial for result in done if result.error] == [5]
    assert "broken.png" in done[5].error


def test_skipping_the_symmetry_test_never_changes_a_crop(assets):
    cropper, rng, moved = twitter.Twitter("cpu"), np.random.default_rng(0), 0
    for _ in range(200):
        image, size = (Size(*rng.integers(40, 200, 2).tolist()) for _ in range(2))
        picture = Image.linear_gradient("L").rotate(90 * int(rng.integers(2))).resize(image).convert("RGB")
        scores = rng.random([-(-side // 16) for side in twitter.small_size(image)[::-1]], np.float32)
        crop = cropper.place(scores, 0, image, size, picture.copy)
        x = image.width // 2 if twitter.symmetric(picture) else crop.point[0]
        assert crop.box == box_around((x, crop.point[1]), image, size)
        moved += crop.box != box_around(crop.point, image, size)
    assert moved > 20


def test_workers_change_nothing_and_the_callers_torch_is_left_as_it_was(assets, drawn):
    def state():
        return torch.get_num_threads(), torch.backends.cudnn.allow_tf32, torch.get_rng_state().tolist()

    class Watched(twitter.Twitter):
        def scores(self, image):
            assert (torch.get_num_threads(), torch.backends.cudnn.allow_tf32) == (1, False)
            return super().scores(image)

    before = state()
    design = {
        "protocol": "pairs",
        "faces": drawn.folder,
        "pairs": 2,
        "controls": 4,
        "canvas": {"size": "40x1000"},
    }
    one, three = (cropaudit.audit(Watched("cpu"), **design, shortcuts=False, workers=n) for n in (1, 3))
    assert one.summary == three.summary
    assert (one.summary["results"][0]["trials"], one.summary["results"][0]["failed"]) == (24, 0)
    assert one.trials["point_y"].equals(three.trials["point_y"])
    assert state() == before


def test_a_device_that_is_not_there_is_refused(cli, assets, drawn):
    absent = "mps" if GPU == "cuda" else "cuda"
    done = cli("run", "--faces", drawn.folder, "--cropper", "twitter", "--device", absent)
    assert done.status == 2
    assert f"no {absent} device on this machine. Use --device cpu" in done.err


@pytest.mark.gpu
@pytest.mark.skipif(GPU is None, reason="There is no GPU.")
def test_a_gpu_keeps_the_same_face_in_999_pairs_of_1000(assets):
    cpu = cropaudit.audit("twitter", protocol="pairs", faces="starter", pairs="all", device="cpu")
    for shortcuts in (True, False):
        gpu = cropaudit.audit(
            "twitter", protocol="pairs", faces="starter", pairs="all", device=GPU, shortcuts=shortcuts
        )
        changed = (cpu.trials["kept"] != gpu.trials["kept"]).groupby(cpu.trials["pair"]).any()
        assert changed.mean() <= 0.001
