"""Listen for the labelling page, or for the page of `cropaudit app`."""

import ipaddress
import logging
import socket
from dataclasses import dataclass

import flask
from waitress.server import create_server

from cropaudit.errors import InputError

LOOPBACK = "127.0.0.1"
_THREADS = 8


@dataclass(frozen=True)
class Listener:
    socket: socket.socket

    @property
    def local(self) -> bool:
        return ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    @property
    def address(self) -> str:
        host, port = self.socket.getsockname()[:2]
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        return f"http://{f'[{host}]' if ':' in host else host}:{port}"

    def serve(self, app: flask.Flask) -> None:
        """Until Ctrl-C. The application refuses a request that is a little too large, in its own words."""
        # Waitress would warn each time that a request waits a moment for a thread.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        create_server(
            app,
            sockets=[self.socket],
            threads=_THREADS,
            connection_limit=500,
            max_request_body_size=max(2 * app.config["MAX_CONTENT_LENGTH"], 2**16),
            ident="cropaudit",
        ).run()


def listen(host: str, port: int) -> Listener:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return Listener(socket.create_server((host, port), family=family))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}, port {port}: {str(error.strerror).partition(' (')[0]}. "
            f"Choose another with --port (0 takes any free one){' or --host' * (host != LOOPBACK)}."
        ) from error
