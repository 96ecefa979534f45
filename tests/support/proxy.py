"""nginx on loopback, with the configuration that is shipped."""

import os
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import trustme

from tests.support.servers import free_port, wait_until

CONFIGURATION = Path(__file__).parents[2] / "deploy/nginx.conf"


def program():
    """Debian keeps it off an ordinary user's PATH."""
    return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


def require():
    if program() is None:
        if os.environ.get("CI"):
            pytest.fail("nginx is not installed")
        pytest.skip("nginx is not installed, so the proxy's configuration is not tested")


class Proxy:
    """Only addresses, paths and the patience for a stalled body differ from what is shipped."""

    def __init__(self, upstream_port, *, body_seconds):
        # Not under pytest's folder, which nginx's unprivileged workers can't enter.
        self.folder = Path(tempfile.mkdtemp(prefix="sovara-proxy-"))
        self.folder.chmod(0o755)
        self.port, self.log = free_port(), self.folder / "log"
        self.url = f"https://127.0.0.1:{self.port}"
        authority, self._trust = trustme.CA(), ssl.create_default_context()
        authority.configure_trust(self._trust)
        issued = authority.issue_cert("127.0.0.1")
        issued.cert_chain_pems[0].write_to_path(self.folder / "cert.pem")
        issued.private_key_pem.write_to_path(self.folder / "key.pem")

        text = CONFIGURATION.read_text()
        for shipped, ours in {
            "listen 443": f"listen 127.0.0.1:{self.port}",
            "server:8787": f"127.0.0.1:{upstream_port}",
            "127.0.0.11": f"127.0.0.1:{upstream_port}",  # Never asked, as there is no name.
            "/etc/nginx/tls": self.folder,
            "/var/cache/nginx": self.folder,
            "/run/nginx.pid": self.folder / "nginx.pid",
            "/dev/stdout": self.log,
            "client_body_timeout 20s": f"client_body_timeout {body_seconds}s",
        }.items():
            assert shipped in text
            text = text.replace(shipped, str(ours))
        (self.folder / "nginx.conf").write_text(text)

    def http(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        transport = httpx.HTTPTransport(verify=self._trust)
        return httpx.Client(base_url=self.url, headers=headers, timeout=30, transport=transport)

    def connect(self):
        plain = socket.create_connection(("127.0.0.1", self.port), timeout=10)
        return self._trust.wrap_socket(plain, server_hostname="127.0.0.1")

    def _listens(self):
        assert self._process.poll() is None, self.log.read_text()
        with suppress(ConnectionError), self.connect():
            return True
        return False

    def __enter__(self):
        command = [program(), "-e", "stderr", "-c", self.folder / "nginx.conf", "-g", "daemon off;"]
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._listens)
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder)
