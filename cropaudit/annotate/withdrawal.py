"""Keep track of the sets that use a file of answers, so that erasing a person takes them out of those too."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cropaudit.annotate.answers_db import FILE_NAME, Store
from cropaudit.annotate.apply import apply, has_consensus, save
from cropaudit.annotate.collected import collect
from cropaudit.annotate.relabelling import is_given, without_consensus
from cropaudit.faces.label_sources import CONSENSUS
from cropaudit.faces.set_files import load_faces


def note_use(store: Store, folder: Path, options: Mapping[str, Any] | None) -> None:
    """With no `options`, the set no longer uses these answers. Paths are relative, so both may be moved."""
    name = os.path.relpath(folder.resolve(), store.path.resolve().parent)
    with store.records() as records:
        others = {key: each for key, each in (records.applied() or {}).items() if key != name}
        records.note_applied(others if options is None else {**others, name: options})


def _unrecorded(answers: Path) -> dict[str, dict[str, Any]]:
    """Release 0.2 kept no list, so the set is taken to be where `tone apply` puts it by default."""
    name = "." if answers.name == FILE_NAME else answers.name.removesuffix(FILE_NAME) + "labelled"
    if not has_consensus(answers.parent / name):
        return {}
    agreed = [face for face in load_faces(answers.parent / name).faces if face.label_source == CONSENSUS]
    alone = any(face.extra.get("consensus_people") == "1" for face in agreed)
    return {
        name: {
            "min_people": 2 - alone,
            "replace_given": any(is_given(without_consensus(face)) for face in agreed),
        }
    }


def apply_again(store: Store) -> list[str]:
    """Work out each set's consensus from the answers that remain. Returns what to tell the organiser."""
    with store.records(write=False) as records:
        sets = records.applied()
    if sets is None:
        sets = _unrecorded(store.path)
    told = []
    for name, options in sets.items():
        if has_consensus(folder := (store.path.resolve().parent / name).resolve()):
            faces = load_faces(folder)
            save(apply(faces, collect(store.path, faces), **options).faces, folder)
            told.append(f"The labels of {folder} were worked out again without them.")
    return [*told, "If you have exported the answers, or copied a labelled set, do so again."]
