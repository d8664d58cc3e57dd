"""A browser probe that follows a recipe's steps."""

import os
from collections.abc import Sequence

from cropaudit.croppers.base import TrialFailed
from cropaudit.errors import InputError
from cropaudit.platforms.browser import BrowserProbe
from cropaudit.platforms.judging import Shown
from cropaudit.platforms.recipe import BrowserRecipe, BrowserStep, SignIn, Source
from cropaudit.platforms.replies import Reply, narrowed
from cropaudit.platforms.templates import slots
from cropaudit.platforms.upload import Upload


class RecipeProbe(BrowserProbe):
    def __init__(self, recipe: BrowserRecipe) -> None:
        self._use_recipe(recipe)
        self.recipe, self.pacing, self.limits = recipe, recipe.pacing, recipe.limits
        self.browser, self.sign_in = recipe.browser, recipe.sign_in
        self.revisitable = recipe.view[0].open is not None

    def post(self, upload: Upload) -> None:
        self._perform("post", self.recipe.post, upload)

    def view(self, upload: Upload) -> Shown:
        *before, last = self.recipe.view
        self._perform("view", before, upload)
        with self.step(f"view {len(self.recipe.view)} ({last.label})"):
            return self.capture(self._text(last.capture, upload), upload)

    @property
    def cleans_up(self) -> bool:
        return bool(self.recipe.clean_up)

    def clean_up(self, upload: Upload) -> None:
        self._perform("clean_up", self.recipe.clean_up, upload)

    def _can_sign_in(self) -> bool:
        if not (self.sign_in and self.sign_in.steps):
            return False
        names = dict.fromkeys(slots(self.sign_in.model_dump(), "variable"))
        if unset := [name for name in names if not os.environ.get(name)]:
            raise InputError(
                f"{self.info.name} needs a sign-in. Set {', '.join(unset)}, "
                "or run `cropaudit login` once, with the same recipe."
            )
        return True

    def _sign_in_unattended(self, sign_in: SignIn) -> None:
        self._perform(
            "sign_in",
            [BrowserStep(open=sign_in.url), *sign_in.steps, BrowserStep(wait=sign_in.signed_in)],
            None,
        )

    def _text(self, template: str | None, upload: Upload | None) -> str:
        return (
            self.secrets.fill(template or "", upload.value) if upload else self.secrets.fill(template or "")
        )

    def _perform(self, phase: str, steps: Sequence[BrowserStep], upload: Upload | None) -> None:
        for number, step in enumerate(steps, 1):
            with self.step(f"{phase} {number} ({step.label})"):
                reply = self._act_for_reply(step, upload)
                for name, source in step.save.items():
                    assert upload
                    upload.saved[name] = narrowed(name, self._read(source, reply, upload), source)

    def _act_for_reply(self, step: BrowserStep, upload: Upload | None) -> Reply | None:
        if not step.reply:
            self._act(step, upload)
            return None
        part = self._text(step.reply, upload)
        with self.page.expect_response(lambda it: part in it.url and it.request.method != "GET") as awaited:
            self._act(step, upload)
        self.tab.note(response := awaited.value)
        # The body of a redirect, or of a page that has been left, cannot be had.
        wanted = any(source.json_path for source in step.save.values())
        if response.status >= 400:
            raise TrialFailed(f"The platform answered {response.status}.")
        return Reply(response.status, response.headers, response.body() if wanted else b"")

    def _act(self, step: BrowserStep, upload: Upload | None) -> None:
        target = self._text(str(getattr(step, step.action)), upload)
        shown = self.page.locator(target).filter(visible=True).first
        if step.open:
            self.goto(target)
        elif step.upload and upload:
            self.attach(target, upload)
        elif step.fill:
            shown.fill(self._text(step.text, upload))
        elif step.click and (not step.optional or self.tab.shows(target)):
            shown.click()
        elif step.press:
            self.page.keyboard.press(target)
        elif step.wait or step.wait_gone:
            shown.wait_for(state="visible" if step.wait else "hidden")
        elif step.pause:
            self.page.wait_for_timeout(step.pause * 1000)

    def _read(self, source: Source, reply: Reply | None, upload: Upload) -> object:
        if reply and source.in_reply:
            return reply.read(source, self.secrets)
        if source.address:
            return self.page.url
        element = self.page.locator(self._text(source.element, upload)).first
        return element.get_attribute(source.attribute) if source.attribute else element.text_content()
