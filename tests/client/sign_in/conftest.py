import ssl

import pytest
import trustme

from tests.support.keyrings import MockKeyring
from tests.support.remote_hosts import TOKEN, RemoteHosts


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture(scope="session")
def tls(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "sovara.example", "other.example").configure_cert(context)
    return context


@pytest.fixture(autouse=True)
def hosts(tls, authority, tmp_path, monkeypatch):
    """Every remote host is this mock, so nothing leaves the computer even if a guard fails."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with RemoteHosts(tls) as proxy:
        proxy.stand_in_for_every_host(monkeypatch)
        yield proxy


@pytest.fixture(autouse=True)
def keyring(tmp_path_factory, monkeypatch):
    return MockKeyring(tmp_path_factory.mktemp("keyring"), monkeypatch)


@pytest.fixture
def login(terminal):
    def run(url, *flags, token=TOKEN):
        return terminal("login --with-token --url", url, *flags, stdin=f"{token}\n")

    return run


@pytest.fixture
def with_key(monkeypatch):
    def configure(url):
        monkeypatch.setenv("SOVARA_SERVER_URL", url)
        monkeypatch.setenv("SOVARA_API_KEY", f"{TOKEN}-for-ci")

    return configure
