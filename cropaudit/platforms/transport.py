"""One HTTP request, within a time and a size, and tried again only where that may help."""

import time
from collections.abc import Callable

import httpx

from cropaudit import __version__
from cropaudit.croppers.base import TrialFailed
from cropaudit.errors import StopRun
from cropaudit.platforms.ledger import Ledger
from cropaudit.platforms.recipe import ServiceLimits, Source
from cropaudit.platforms.replies import Reply, retry_after
from cropaudit.platforms.templates import Secrets

_HEADERS = {"User-Agent": f"cropaudit/{__version__}", "Accept-Encoding": "identity"}
_PASSING = (408, 420, 423, 425, 429, 500, 502, 503, 504)
"""Cloudinary answers 420 at its rate limit, and 423 while a crop is still being made."""
_TOO_MANY = (420, 429)
_REFUSED = (401, 402, 403, 451)
_REDIRECTS = 5


class Transport:
    def __init__(self, limits: ServiceLimits, ledger: Ledger, secrets: Secrets) -> None:
        self.limits, self.ledger, self.secrets = limits, ledger, secrets
        self.client = httpx.Client(headers=_HEADERS, timeout=limits.timeout)

    def fetch(
        self, build: Callable[[], httpx.Request], also_fine: tuple[int, ...] = (), error: Source | None = None
    ) -> Reply:
        """`build` is called for each try, so that each upload is counted."""
        for attempt in range(self.limits.retries + 1):
            if attempt:
                time.sleep(self.limits.backoff * 2 ** (attempt - 1))
            self.ledger.wait_out_hold()
            status = None
            try:
                reply = self._once(build())
            except httpx.TimeoutException:
                problem = f"No whole reply came in {self.limits.timeout:g} s"
                continue
            except (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ProxyError) as lost:
                problem = f"The connection failed ({lost})"
                continue
            status, cause = reply.status, error and reply.cause(error, self.secrets)
            if (status < 300 and not cause) or status in also_fine:
                return reply
            problem = f"The service answered {status}: {cause or reply.excerpt(self.secrets)}"
            if status in _REFUSED:
                raise StopRun(
                    f"{problem}. The credentials may be wrong or expired, or the account blocked. "
                    "Put that right, and the same command resumes."
                )
            if status not in _PASSING:
                raise TrialFailed(f"{problem}.")
            self.ledger.hold(retry_after(reply.headers))
        self.ledger.wait_out_hold()
        if status in _TOO_MANY:
            raise StopRun(f"{problem}. It wants fewer requests: raise the recipe's delay, and resume later.")
        raise TrialFailed(problem + (f", on each of {attempt + 1} tries." if attempt else "."))

    def _once(self, request: httpx.Request) -> Reply:
        deadline = time.monotonic() + self.limits.timeout
        for _ in range(_REDIRECTS):
            response = self.client.send(request, stream=True)
            try:
                if not response.next_request or request.method != "GET":
                    return Reply(response.status_code, response.headers, self._body(response, deadline))
            finally:
                response.close()
            target = response.next_request.url
            # Any of the recipe's headers may be a key, so none goes to another host.
            elsewhere = (target.scheme, target.netloc) != (request.url.scheme, request.url.netloc)
            request = self.client.build_request("GET", target) if elsewhere else response.next_request
        raise TrialFailed(f"The service redirected {_REDIRECTS} times in a row.")

    def _body(self, response: httpx.Response, deadline: float) -> bytes:
        body = bytearray()
        for part in response.iter_bytes():
            body += part
            if len(body) > self.limits.reply_megabytes * 1_000_000:
                raise TrialFailed(
                    f"The reply is over the limit of {self.limits.reply_megabytes:g} MB (reply_megabytes)."
                )
            # The client's own time-out starts again with every byte that trickles in.
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("")
        return bytes(body)
