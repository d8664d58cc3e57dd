"""What to try about a biased cropper, each with its command."""

from collections.abc import Iterator
from typing import NamedTuple

from cropaudit.design.audit_file import load_audit
from cropaudit.design.rerun_command import command_for
from cropaudit.design.settings import Settings
from cropaudit.phrases import command_line
from cropaudit.runs.record import Record
from cropaudit.scrubbing import from_here, shareable


class Suggestion(NamedTuple):
    title: str
    text: str
    command: str


def steps(record: Record | None, cropper: str) -> Iterator[Suggestion]:
    """Those that this run has not tried. `SPEC` stands in where no command line named the cropper."""
    settings = record.settings if record else Settings(protocol="standard")
    infos = record.croppers if record else ()
    named = [info.name for info in infos if not info.temperature]
    spec = dict(zip(named, settings.croppers, strict=False)).get(cropper, "SPEC")
    tried = [info.name for info in infos if info.remedy_of == cropper]

    if explained := bool(record and record.editing):
        settings = load_audit(given={"protocol": "standard"}).settings  # A remedy is judged by who is lost.

    def again(*croppers: str, temperature: float | None = None) -> str:
        if not record:
            return f"cropaudit run --protocol standard --cropper {' --cropper '.join(croppers)}"
        return command_for(settings.model_copy(update={"croppers": croppers, "temperature": temperature}))

    if not spec.endswith(("+faces", "face-first")) and f"{cropper}+faces" not in tried:
        yield Suggestion(
            "Guard the faces",
            "This keeps the cropper’s own choice unless it loses or cuts a face that could have been kept. "
            "Where a crop cannot hold everyone, someone is still left out. The command measures it "
            "before and after. In Python, wrap your own function in cropaudit.keep_faces.",
            again(spec, f"{spec}+faces"),
        )
    # Its edits are made to every face, so it needs neither the run's comparisons nor its scenes.
    if not explained and settings.library is None:
        yield Suggestion(
            "Find the cause",
            "This changes one thing at a time in each picture, such as skin, backdrop or face size, and "
            "shows which the cropper responds to.",
            "cropaudit run --protocol why "
            + command_line("--faces", from_here(settings.faces), "--cropper", shareable(spec)),
        )
    network = (spec == "twitter" or spec.startswith("timm:")) and "+" not in spec
    if network and not any(name.startswith("unlearned") for name in tried):
        yield Suggestion(
            "Train tone out of the network",
            "This adds layers that are trained to hide skin tone from the network. It may lose more faces, "
            "so the command measures it before and after on people that it was not trained on.",
            command_line("cropaudit", "unlearn", "--cropper", spec, "--out", "unlearned.safetensors"),
        )
    if (network or spec == "dino") and settings.temperature is None:
        yield Suggestion(
            "Draw the focal point at random",
            "Always taking the best-scoring point turns a slight preference into a steady one. Drawing it "
            "from a softmax of the scores weakens that, but more crops miss every face.",
            again(spec, temperature=1),
        )
