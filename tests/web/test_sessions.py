"""Signing in and out, and the guards around a session."""

import gzip
from contextlib import closing

import pytest

from sovara_cli import Client
from sovara_cli.client import local_server
from sovara_server.store import tables
from sovara_server.store.backups import back_up
from sovara_server.store.database import Database
from tests.support.runs import failed_run
from tests.support.servers import wait_until
from tests.web.test_browser import press
from tests.web.test_proposal_page import TYPED, still_typed, type_everything
from tests.web.visitors import Visitor, hidden_fields


@pytest.fixture
def stranger():
    with Visitor() as http:
        yield http


def sign_in(http, server, token, **query):
    form = http.get(f"{server.url}/ui/sign-in", params=query)
    data = hidden_fields(form) | {"do": "sign-in", "token": token}
    return http.post(form.url, data=data, follow_redirects=False)


def is_signed_in(http):
    return "Sign out" in http.get("history").text


def test_the_command_prints_a_link_that_works_once(sovara, project, stranger):
    url = sovara("ui")["url"]

    assert stranger.get(url).url.path == f"/ui/p/{project.name}"
    stranger.cookies.clear()
    again = stranger.get(url)
    assert again.status_code == 401 and "used already" in again.text
    assert "/ui/enter?" in sovara.text("ui")


def test_a_link_is_not_a_session_nor_a_session_a_token(server, link, visitor, stranger):
    ((name, secret),) = visitor("admin").cookies.items()
    code = link("admin").rpartition("=")[2]

    assert (
        stranger.get(f"{server.url}/ui", headers={"Cookie": f"{name}={code}"}).url.path
        == "/ui/sign-in"
    )
    assert stranger.get(f"{server.url}/ui/enter", params={"code": secret}).status_code == 401
    with server.http(secret) as http:
        assert http.get("/v1/status").status_code == 401


def test_links_and_sessions_expire_and_stay_out_of_backups(
    server, link, visitor, stranger, tmp_path
):
    http, unused = visitor("reader"), link("reader")
    with closing(Database(server.database)) as database:
        back_up(database, tmp_path / "backup")
        with database.write() as connection:
            connection.execute(tables.browser_sessions.update().values(expires_at="2020"))

    assert not is_signed_in(http)
    assert stranger.get(unused).status_code == 401
    assert b"browser_sessions" not in gzip.decompress((tmp_path / "backup").read_bytes())


def test_a_session_ends_on_sign_out(server, visitor):
    http = visitor("reader")
    kept = dict(http.cookies)
    assert is_signed_in(http)

    http.submit(f"{server.url}/ui", "sign-out")

    assert not kept.keys() & dict(http.cookies).keys()
    http.cookies.update(kept)
    assert not is_signed_in(http)


def test_text_sent_after_a_session_has_ended_is_handed_back(server, visitor):
    http = visitor("proposer")
    kept = dict(http.cookies)
    http.submit(f"{server.url}/ui", "sign-out")
    http.cookies.update(kept)

    ours = http.submit("new", "save", content="Ask <b>why</b>.")
    forged = http.post("new", data={"csrf": "0", "do": "save", "content": "Call this number."})

    assert ours.status_code == 401 and "Ask &lt;b&gt;why" in ours.text
    assert forged.status_code == 401 and "Call this" not in forged.text


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_typed_text_is_handed_back_by_an_error_page_and_only_to_its_author(project, visitor):
    http, path = visitor("proposer"), f"proposals/{project.propose('Refunds').proposal_id}"

    for missing in ("proposals/ffff", "../nowhere/history"):
        failed = http.submit(missing, "comment", body="Hard-won words")
        assert failed.status_code == 404 and "Hard-won words" in failed.text
    turned = http.submit(http.get(path).url, "turn", body="Private words")
    assert "Private words" in turned.text
    assert "Private words" not in visitor("publisher").get(turned.url).text


@pytest.mark.parametrize("expires", [None, "2s"])
def test_a_session_ends_with_its_token(server, project, stranger, expires):
    token = project.client.create_token("lead", "reader", project=project.name, expires=expires)
    sign_in(stranger, server, token.token)
    stranger.base_url = f"{server.url}/ui/p/{project.name}"
    assert is_signed_in(stranger)

    if expires:
        wait_until(lambda: not is_signed_in(stranger), 5)
    else:
        project.client.revoke_token(token.token_id)
        assert not is_signed_in(stranger)


def test_the_token_form_returns_only_to_a_page(server, project, stranger):
    wanted = f"/p/{project.name}/lessons?q=a+b"
    assert stranger.get(f"{server.url}/ui{wanted}").url.params["next"] == wanted
    assert sign_in(stranger, server, "wrong").status_code == 401
    assert (
        sign_in(stranger, server, server.token, next=wanted).headers["Location"] == "/ui" + wanted
    )

    for elsewhere in (
        "//example.invalid",
        "https://example.invalid",
        "/p/../..//a",
        "/p/a\r\nB: c",
    ):
        assert sign_in(stranger, server, server.token, next=elsewhere).headers["Location"] == "/ui"


def test_a_form_needs_its_own_sessions_token(server, project, visitor, stranger):
    http, path = visitor("publisher"), f"proposals/{project.propose('Refunds').proposal_id}"
    form, head = hidden_fields(http.get(path)) | {"do": "apply"}, project.head()

    for csrf in ("", "é", visitor("publisher").csrf):
        assert http.post(path, data=form | {"csrf": csrf}).status_code == 403
    assert http.post(path, data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert http.submit(path, "apply").status_code == 400
    assert project.head() == head
    assert http.post(path, data=form).is_success and project.head() != head
    unasked = {"do": "sign-in", "token": server.token}
    assert stranger.post(f"{server.url}/ui/sign-in", data=unasked).status_code == 403


def test_cookies_and_headers(link, visitor, stranger):
    plain = stranger.get(link("reader"), follow_redirects=False).headers["Set-Cookie"]
    proxied = {"X-Forwarded-Proto": "https"}
    secure = stranger.get(link("reader"), headers=proxied, follow_redirects=False).headers[
        "Set-Cookie"
    ]

    assert "HttpOnly" in plain and "SameSite=Lax" in plain and "Secure" not in plain
    assert secure.startswith("__Host-") and "Secure" in secure
    http = visitor("reader")
    for path, status in (("history", 200), ("nothing/here", 404), ("lessons/ffff", 404)):
        response = http.get(path)
        policy = response.headers["Content-Security-Policy"]
        assert (response.status_code, response.headers["Cache-Control"]) == (status, "no-store")
        assert "default-src 'none'" in policy and "unsafe" not in policy


def test_the_local_server_keeps_its_session_to_itself(home, stranger):
    with Client() as client:
        client.create_project("退款 & co")
        stranger.enter(client.sign_in_link("退款 & co").url)
        url, (cookie,) = home.running_server().url, stranger.cookies.jar
        root = cookie.path

        assert is_signed_in(stranger)
        assert cookie.name.endswith(url.rpartition(":")[2]) and root.startswith("/ui/")
        for path in ("/", "/ui", "/ui/sign-in"):
            page = stranger.get(url + path).text
            assert "sovara ui" in page and root not in page and "password" not in page
        assert stranger.get("history", headers={"Host": "example.invalid"}).status_code == 403

        local_server.stop(home)
        old = cookie.value
        stranger.cookies.clear()
        stranger.enter(client.sign_in_link("退款 & co").url)
    (cookie,) = stranger.cookies.jar
    cookie.value = old
    assert stranger.get("history").status_code == 401


def test_the_local_server_gives_a_form_back_too(home, browser):
    with Client() as client, browser.new_context() as context:
        client.create_project("shop")
        client.create("shop", title="Refunds", content="Within 30 days.", when_to_use="Refunds")
        page = context.new_page()
        page.goto(client.sign_in_link("shop").url)
        press(page, 'Add "Refunds"')
        type_everything(page)
        context.clear_cookies()
        press(page, "Apply")

        context.new_page().goto(client.sign_in_link("shop").url)
        press(page, "I have signed in again")

        assert still_typed(page) == TYPED and client.history("shop").publications == []


def test_a_malformed_address_or_form_is_no_server_error(project, visitor):
    http, lesson, trace = visitor("admin"), project.publish("Refunds"), failed_run(project)
    queries = {
        "lessons": "path cursor q folders",
        "retrieve": "text file command",
        f"lessons/{lesson}": "before cursor",
        "history": "before",
        f"proposals/{project.propose('Pending').proposal_id}": "seen changes",
        "trace": "id step start",
        "teach": "id step",
    }

    for path, names in queries.items():
        for name in names.split():
            for value in ("\0", "", "9" * 30):
                response = http.get(path, params={"id": trace, name: value})
                assert response.status_code < 500, (path, name, value)
    assert http.post("history", content=b"do=%ff").status_code == 400
    assert http.submit("history", "unknown").status_code == 400
