"""No pretrained model runs here: the quota gets known portraits, and diffusers a tiny random pipeline."""

import dataclasses
import json
import re
import shutil
import string
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cropaudit.core.geometry import Size
from cropaudit.errors import InputError, StopRun
from cropaudit.facebuild import prompts
from cropaudit.facebuild.diffusion import Diffusion, Origin
from cropaudit.facebuild.generation import begun_with, generate_faces
from cropaudit.facebuild.quota import Quota
from cropaudit.faces.set_files import load_faces, save_faces
from cropaudit.tone.estimate import estimate

OUT = Path("set")
SMALL = {"categories": [1, 4], "genders": ["female"]}


@pytest.fixture
def studio(assets, portrait):
    """Answers a prompt with the next of some portraits that are plainly light or plainly dark."""
    ordered = sorted(load_faces("starter").faces, key=lambda face: face.ita)

    class Studio:
        origin = Origin("studio", "r1", "CC0")

        def __init__(self, is_dark=lambda prompt: "dark brown skin" in prompt):
            self.is_dark, self.calls, self.fail_at = is_dark, [], None

        def paint(self, prompt, seed):
            if len(self.calls) == self.fail_at:
                raise StopRun("out of memory")
            self.calls.append((prompt, seed))
            return portrait((ordered[3:33] if self.is_dark(prompt) else ordered[-20:])[seed % 20].id)

    return Studio


def test_the_quota_is_filled_and_recorded(studio):
    painter = studio()
    made = generate_faces(painter, OUT, 2, categories=[1, 4])
    faces = load_faces(OUT)
    assert made.shortfall is None
    assert sorted((face.category, face.gender) for face in faces.faces) == sorted(
        [(category, gender) for category in (1, 4) for gender in ("female", "male")] * 2
    )
    assert len({face.identity for face in faces.faces}) == 8
    for face in faces.faces:
        assert (face.extra["prompt"], int(face.extra["seed"])) in painter.calls
        assert (
            f"{face.age:.0f}-year-old {'woman' if face.gender == 'female' else 'man'}" in face.extra["prompt"]
        )
        assert [face.extra[name] for name in ("model", "revision", "model_licence")] == [
            "studio",
            "r1",
            "CC0",
        ]
    assert faces.info.kind == "generated"
    assert json.loads(Path("set/generation.json").read_text())["pictures"] == len(painter.calls)
    assert (begun_with(OUT, "studio")["revision"], begun_with(OUT, "another")) == ("r1", {})


def test_a_picture_counts_as_measured_and_not_as_asked(studio):
    generate_faces(studio(lambda prompt: "dark brown skin" not in prompt), OUT, 1, max_pictures=1, **SMALL)
    (face,) = load_faces(OUT).faces
    assert (face.extra["asked_category"], face.category) == ("1", 4)


def test_a_model_that_cannot_paint_a_category_ends_with_an_account(studio):
    made = generate_faces(studio(lambda prompt: False), OUT, 2, patience=4, **SMALL)
    assert re.search(r"category 4 women: 0 of 2; 4 pictures asked for \(category 1: \d", made.shortfall)
    assert "--patience" in made.shortfall
    assert [face.category for face in load_faces(OUT).faces] == [1, 1]
    assert "surplus" in {rejection.reason for rejection in made.built.rejections}


def test_a_repeated_face_fills_one_place(studio, portrait):
    painter = studio()
    painter.paint = lambda prompt, seed: portrait("female-1")
    made = generate_faces(painter, OUT, 3, max_pictures=3, **SMALL)
    assert [rejection.reason for rejection in made.built.rejections] == ["duplicate"] * 2
    assert "--max-pictures" in made.shortfall


def test_a_stopped_run_keeps_its_faces_and_resumes_to_the_same_set(studio):
    whole, broken = studio(), studio()
    generate_faces(whole, Path("whole"), 2, **SMALL)
    broken.fail_at = 2
    with pytest.raises(StopRun):
        generate_faces(broken, OUT, 2, **SMALL)
    assert len(load_faces(OUT).faces) == 2
    broken.fail_at = None
    for _ in range(2):
        generate_faces(broken, OUT, 2, **SMALL)
    assert broken.calls == whole.calls
    assert Path("set/faces.csv").read_bytes() == Path("whole/faces.csv").read_bytes()
    with pytest.raises(InputError, match="begun with seed 0, not 1"):
        generate_faces(broken, OUT, 2, seed=1, **SMALL)


def test_a_set_that_another_version_measured_keeps_its_faces_and_categories(studio, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("cropaudit.tone.reading.METHOD", 2)
        for module in ("generation", "tones"):
            earlier.setattr(f"cropaudit.facebuild.{module}.METHOD", 2)
            earlier.setattr(f"cropaudit.facebuild.{module}.estimate", lambda ita: estimate(60 - ita))
        before = generate_faces(studio(), OUT, 1, **SMALL).built.faces.faces
    after = generate_faces(studio(), OUT, 2, **SMALL).built.faces.faces
    assert len(after) == 4
    assert after[:2] == tuple(
        dataclasses.replace(old, extra=new.extra) for old, new in zip(before, after[:2], strict=True)
    )


def test_a_quota_that_would_drop_faces_is_refused(studio):
    generate_faces(studio(), OUT, 2, **SMALL)
    before = load_faces(OUT)
    for each, categories in ((1, [1, 4]), (2, [1])):
        with pytest.raises(InputError, match="holds 2 faces that this quota has no place for"):
            generate_faces(studio(), OUT, each, categories=categories, genders=["female"])
    assert load_faces(OUT) == before


def test_a_deleted_face_is_replaced(studio):
    first = generate_faces(studio(), OUT, 1, **SMALL).built.faces
    save_faces(type(first)(first.info, first.faces[1:], OUT))
    for _ in range(2):
        again = generate_faces(studio(), OUT, 1, **SMALL).built.faces.faces
        assert sorted(face.category for face in again) == [1, 4]
        assert first.faces[0].id not in {face.id for face in again}


def test_the_words_for_skin_follow_a_model_that_paints_too_light():
    quota = Quota(20, [1, 2, 3], ["female"], 40)
    while cell := quota.next_cell():
        skin = quota.skin_for(cell)
        quota.note(cell, skin, max(prompts.SKINS[skin] - 1, 1))
    assert quota.short == []
    assert quota.asked.total() < 90


@given(st.integers(0, 10**6), st.integers(0, 10**4), st.sampled_from(["female", "male", "non-binary"]))
def test_only_the_skin_differs_between_prompts_for_two_tones(seed, number, gender):
    light, dark = (prompts.request(seed, number, gender, skin) for skin in ("very pale", "tan"))
    assert light.text.replace("very pale", "tan") == dark.text
    assert light.text.endswith(prompts.TEMPLATE.partition("{features}")[2])
    assert light.age >= 25
    assert light.seed == dark.seed != prompts.request(seed, number + 1, gender, "tan").seed


@pytest.mark.parametrize(
    "template",
    ["a person", "{age} {person} {skin} {features} {x}", "{age.real} {person} {skin} {features}", "{"],
)
def test_a_bad_template_is_refused(template):
    with pytest.raises(InputError, match="must hold"):
        prompts.check_template(template)


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    torch, diffusers, transformers = map(pytest.importorskip, ("torch", "diffusers", "transformers"))
    torch.set_num_threads(1)
    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("models") / "tiny"
    letters = [*string.ascii_lowercase, *string.digits]
    tokens = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{letter}</w>" for letter in letters)]
    (folder.parent / "vocab.json").write_text(
        json.dumps({token: number for number, token in enumerate(tokens)})
    )
    (folder.parent / "merges.txt").write_text("#version: 0.2\n")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    small = {"block_out_channels": (8, 8), "norm_num_groups": 4, "layers_per_block": 1}
    diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 2, up_block_types=("UpDecoderBlock2D",) * 2, **small
        ),
        text_encoder=transformers.CLIPTextModel(
            transformers.CLIPTextConfig(vocab_size=len(tokens), bos_token_id=0, eos_token_id=1, **sizes)
        ),
        tokenizer=transformers.CLIPTokenizer.from_pretrained(folder.parent, model_max_length=77),
        unet=diffusers.UNet2DConditionModel(
            sample_size=16,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
            cross_attention_dim=8,
            attention_head_dim=2,
            **small,
        ),
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    return folder


def test_diffusers_paints_by_prompt_and_seed(tiny_model):
    model = Diffusion(str(tiny_model), steps=2, size=Size(32, 48), device="cpu")
    first = model.paint("a", 1)
    assert isinstance(first, Image.Image)
    assert first.size == (32, 48)
    assert model.paint("b", 1) != first == model.paint("a", 1) != model.paint("a", 2)
    with pytest.raises(InputError, match="divisible by 8"):
        Diffusion(str(tiny_model), size=Size(33, 33), device="cpu").paint("a", 1)


def test_a_hub_name_is_pinned_to_its_commit(tiny_model, monkeypatch):
    commit, repository = "c0ffee" * 6 + "0123", Path("hub/models--someone--tiny").resolve()
    shutil.copytree(tiny_model, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    model = Diffusion("someone/tiny", steps=1, device="cpu")
    assert model.origin == Origin("someone/tiny", commit, "mit", 1)
    assert model.paint("a", 0).size == (32, 32)
    with pytest.raises(InputError, match="CROPAUDIT_OFFLINE forbids"):
        Diffusion("someone/else")


def test_the_command_stops_when_a_model_paints_no_faces(tiny_model, assets, cli):
    command = ("faces", "generate", "--model", tiny_model, "--out", OUT, "--quota", 1, "--steps", 1, "--json")
    done = cli(*command, "--patience", 2)
    assert (done.status, json.loads(done.out)["rejected"]) == (3, {"no face": 2})
    assert "The last 2 pictures gave no usable new face" in done.err
    record = json.loads(Path("set/generation.json").read_text())
    assert (record["model"], record["licence"], record["revision"][:6]) == ("tiny", "mit", "files-")
    assert json.loads(cli(*command, "--patience", 3).out)["pictures"] == 3
    for wrong, message in [(("--categories", "12"), "1 to 4"), (("--model", "."), "no model_index.json")]:
        done = cli(*command, *wrong)
        assert (done.status, message in done.err) == (2, True)


@pytest.mark.parametrize("stage", ["index", "weights"])
def test_a_download_that_breaks_off_is_an_error_with_a_fix(cli, assets, monkeypatch, stage):
    def broken(*_, **__):
        raise httpx.ReadError("connection reset")

    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", broken if stage == "index" else lambda *_, **__: "c/i"
    )
    monkeypatch.setattr("diffusers.DiffusionPipeline.from_pretrained", broken)
    done = cli("faces", "generate", "--out", "set", "--device", "cpu")
    assert (done.status, "Tongyi-MAI" in done.err, "Traceback" in done.err) == (2, True, False)
