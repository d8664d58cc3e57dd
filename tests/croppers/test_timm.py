import json
from contextlib import closing

import pytest
from PIL import Image

from cropaudit.core.fate import keeps
from cropaudit.cropper_specs import resolve
from cropaudit.croppers.base import Trial
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.errors import InputError
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces

pytest.importorskip("timm")


def test_resnet18_looks_at_the_portrait_wherever_it_is(cli, monkeypatch):
    monkeypatch.delenv("CROPAUDIT_OFFLINE")  # The weights come from the model hub.
    portrait = Image.open(picture_paths(load_faces("twins"))[0])
    for top in (0, 2113):
        canvas = Image.new("RGB", (583, 3000), "grey")
        canvas.paste(portrait, (0, top))
        canvas.save(f"{top}.png")
    done = cli("crop", "0.png", "2113.png", "--cropper", "timm:resnet18.a1_in1k")
    upper, lower = map(json.loads, done.out.splitlines())
    assert upper["point"][1] < 887 < 2113 <= lower["point"][1]
    assert (len(upper["saliency"]), len(upper["saliency"][0]), upper["box"][2:]) == (104, 20, [583, 326])

    monkeypatch.setenv("CROPAUDIT_OFFLINE", "1")
    info = resolve("timm:resnet18.a1_in1k").info
    assert (info.licence.lower(), len(info.hashes["tensors"])) == ("apache-2.0", 64)


def test_the_default_method_finds_lone_faces(monkeypatch):
    monkeypatch.delenv("CROPAUDIT_OFFLINE")
    faces, stack = load_faces("twins"), stacks_for(Settings())[0]
    portraits = Portraits(picture_paths(faces), [face.box for face in faces.faces])
    trials = [Trial("", 0, stack, (face, -1), portraits) for face in range(0, 400, 45)]
    with closing(resolve("timm:resnet18.a1_in1k", "cpu")) as cropper:
        cropper.open()
        assert sum(keeps(cropper.crop_trial(trial).box, trial.face_boxes()[0]) for trial in trials) >= 7


def test_an_unknown_model_suggests_the_nearest():
    with pytest.raises(InputError, match=r"Did you mean 'resnet18\.a1_in1k'"):
        resolve("timm:resnet18.a1_inlk")


def test_offline_forbids_a_download():
    with pytest.raises(InputError, match="CROPAUDIT_OFFLINE"):
        resolve("timm:resnet152.tv_in1k")
