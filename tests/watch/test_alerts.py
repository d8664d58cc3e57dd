import contextlib

import httpx
import pytest

from cropaudit.watch.alerts import Alerts, alert, deliver

MESSAGE = "[a](b) <@1> @everyone"


def test_slack_and_discord_each_find_their_text_and_no_markup(webhook):
    deliver(Alerts(), alert("failing", "weekly", MESSAGE + "x" * 3000))
    (post,) = webhook.posts
    assert "&lt;@1&gt;" in post["text"]
    assert post["content"].startswith(r"cropaudit, weekly: \[a\](b) \<@1>")
    assert (len(post["content"]), post["allowed_mentions"]) == (2000, {"parse": []})
    assert "attachments" not in post


def test_teams_gets_an_adaptive_card(webhook):
    deliver(Alerts(service="teams"), alert("test", "weekly", MESSAGE))
    (post,) = webhook.posts
    (attachment,) = post["attachments"]
    assert (post["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert attachment["content"]["type"] == "AdaptiveCard"
    assert attachment["content"]["body"][0]["inlines"][0]["text"].endswith(MESSAGE)


@pytest.mark.parametrize(
    "host", ["webhook.office.com", "logic.azure.com", "environment.api.powerplatform.com"]
)
def test_teams_is_known_by_its_host(monkeypatch, host):
    posts = []

    def keep(method, address, json, timeout):
        posts.append(json)
        return contextlib.nullcontext(httpx.Response(202))

    monkeypatch.setattr(httpx, "stream", keep)
    monkeypatch.setenv("CROPAUDIT_WEBHOOK", f"https://made-up.{host}:443/hook")
    deliver(Alerts(), alert("test", "weekly", MESSAGE))
    assert "attachments" in posts[0]
