"""Every kind of scene that `run.json` can hold."""

from cropaudit.scenes.edited import Edited
from cropaudit.scenes.group import GroupPhoto
from cropaudit.scenes.original import Original
from cropaudit.scenes.photograph import EditedPhotograph, Photograph
from cropaudit.scenes.solo import Solo
from cropaudit.scenes.stack import Stack

AnyScene = Stack | Solo | GroupPhoto | Original | Edited | Photograph | EditedPhotograph
