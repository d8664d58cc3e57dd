"""An audit file's `[alerts]`, and the webhook. Its address is a secret, so no message ever shows it."""

import os
import re
from collections.abc import Mapping
from html import escape
from typing import Any, Literal

import httpx
from pydantic import Field, field_validator, model_validator

from cropaudit.config import Model
from cropaudit.errors import InputError
from cropaudit.watch.schedule import Period, PeriodSetting

FORMAT = 1
WEBHOOK_ENV = "CROPAUDIT_WEBHOOK"
_TIMEOUT_SECONDS = 20
_TEAMS = (".webhook.office.com", ".logic.azure.com", ".api.powerplatform.com")
_DISCORD_LETTERS = 2000
_SECRET = (
    f"A webhook's address is a secret, so keep it out of this file. Put it in the variable {WEBHOOK_ENV}, "
    'or give the name of another, as in webhook_env = "SLACK_HOOK".'
)


class Alerts(Model):
    webhook_env: str = WEBHOOK_ENV
    service: Literal["auto", "teams"] = "auto"
    """`teams` is for a Teams webhook whose host does not give it away."""
    failures: int = Field(3, ge=1)
    """So many failed calls in a row are an alert."""
    stalled: PeriodSetting = Period(2, "day")
    """So is waiting this long, for a quota or a sign-in, with no trial done."""

    @model_validator(mode="before")
    @classmethod
    def _no_address(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and {"webhook", "webhook_url", "url"} & set(data):
            raise InputError(_SECRET)
        return data

    @field_validator("webhook_env", mode="before")
    @classmethod
    def _a_name(cls, value: Any) -> Any:
        if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII):
            raise InputError(_SECRET)
        return value

    @property
    def webhook(self) -> str:
        return os.environ.get(self.webhook_env, "").strip()

    @property
    def wanted(self) -> bool:
        """Naming a variable asks for a webhook, even if a scheduler's environment then lacks it."""
        return bool(self.webhook) or "webhook_env" in self.model_fields_set


class Undelivered(InputError):
    """The webhook did not take an alert."""


def alert(event: str, series: str, message: str, **details: object) -> dict[str, Any]:
    # Slack and its like read `text`, in which <...> would be a link or a mention.
    text = escape(f"cropaudit, {series}: {message}", quote=False)
    return {"format": FORMAT, "event": event, "series": series, "text": text, "message": message, **details}


def _worded(alerts: Alerts, body: Mapping[str, Any]) -> dict[str, Any]:
    """Discord reads `content` and Teams a card. Only Teams gets `attachments`, which the others have too."""
    plain = f"cropaudit, {body['series']}: {body['message']}"
    if alerts.service == "teams" or httpx.URL(alerts.webhook).host.endswith(_TEAMS):
        # Unlike a TextBlock, a TextRun is not read as Markdown.
        block = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": plain}]}
        card = {"type": "AdaptiveCard", "version": "1.2", "body": [block]}
        attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
        return {**body, "type": "message", "attachments": [attachment]}
    content = re.sub(r"[\\*_~`|<\[\]]", r"\\\g<0>", plain)[:_DISCORD_LETTERS]
    return {**body, "content": content, "allowed_mentions": {"parse": []}}


def deliver(alerts: Alerts, body: Mapping[str, Any]) -> None:
    where = f"The webhook in {alerts.webhook_env}"
    if not alerts.webhook:
        raise Undelivered(f"{alerts.webhook_env} is not set. Put the webhook's address in that variable.")
    try:
        with httpx.stream(
            "POST", alerts.webhook, json=_worded(alerts, body), timeout=_TIMEOUT_SECONDS
        ) as reply:
            if not reply.is_success:
                raise Undelivered(f"{where} answered with status {reply.status_code}. Check its address.")
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise Undelivered(f"{where} is not a web address. It should start with https://.") from None
    except httpx.HTTPError as error:
        raise Undelivered(f"{where} could not be reached ({type(error).__name__}).") from None
