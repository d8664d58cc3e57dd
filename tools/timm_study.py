"""Choose the saliency method of `timm:` by how often it finds a lone face. Tone is never looked at.

python -m tools.timm_study [MODEL ...] [--faces 30]
"""

import argparse
from collections import Counter
from collections.abc import Iterator

import numpy as np
import timm
import torch
from torch import Tensor

from cropaudit.core.fate import keeps
from cropaudit.core.geometry import box_around
from cropaudit.core.trial import EMPTY
from cropaudit.croppers.timm_model import Timm
from cropaudit.design.settings import Settings
from cropaudit.design.stacks import stacks_for
from cropaudit.faces.pictures import picture_paths
from cropaudit.faces.portraits import Portraits
from cropaudit.faces.set_files import load_faces


def maps(network: torch.nn.Module, pixels: Tensor) -> Iterator[tuple[str, Tensor]]:
    last, stages = network.forward_intermediates(pixels.requires_grad_())
    top_class = network.forward_head(last).max()
    for back, stage in zip((3, 2, 1), stages[-3:], strict=True):
        gradient, features = torch.autograd.grad(top_class, stage, retain_graph=True)[0][0], stage[0].detach()
        rows = features.flatten(1).T
        first = rows @ torch.linalg.svd(rows, full_matrices=False)[2][0]
        yield f"Attention map, stage −{back}", features.square().sum(0)
        yield f"Eigen-CAM, stage −{back}", first.abs().reshape(features.shape[1:])
        yield f"Grad-CAM, stage −{back}", (gradient.mean((1, 2), keepdim=True) * features).sum(0)
        yield f"LayerCAM, stage −{back}", (gradient.relu() * features).sum(0)


def found(model: str, set_name: str, number: int) -> dict[str, float]:
    faces, scene, cropper = load_faces(set_name), stacks_for(Settings())[0], Timm(model, "cpu")
    portraits = Portraits(picture_paths(faces), [face.box for face in faces.faces])
    network, kept = timm.create_model(model, pretrained=True).eval().requires_grad_(False), Counter[str]()
    mean, spread = (torch.tensor(cropper.config[key]) for key in ("mean", "std"))
    for turn, face in enumerate(np.random.default_rng(0).permutation(len(faces.faces))[:number]):
        canvas = scene.draw((EMPTY, face) if turn % 2 else (face, EMPTY), portraits)
        small = torch.tensor(np.array(cropper.shrinking(scene.size).apply(canvas)))
        for method, scores in maps(network, ((small / 255 - mean) / spread).permute(2, 0, 1)[None]):
            point = cropper.point(*divmod(int(scores.argmax()), scores.shape[1]), scores.shape, scene.size)
            box = box_around(point, scene.size, scene.crop)
            kept[method] += keeps(box, scene.face_box(portraits.boxes[face], turn % 2))
    return {method: times / number for method, times in kept.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["resnet18.a1_in1k", "resnet50.a1_in1k"])
    parser.add_argument("--faces", type=int, default=30)
    given = parser.parse_args()
    columns = {
        f"`{model}`, `{name}`": found(model, name, given.faces)
        for model in given.models
        for name in ("twins", "starter")
    }
    print("| Method |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for method in next(iter(columns.values())):
        print("|", method, "|", " | ".join(f"{shares[method]:.0%}" for shares in columns.values()), "|")


if __name__ == "__main__":
    main()
