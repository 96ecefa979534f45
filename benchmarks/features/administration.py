"""Projects and their layers, tokens, webhooks, erasure, and the server's own commands."""

import httpx

from benchmarks.features.registry import PROJECT_PAGE, Calls, feature, plain_feature

# Nothing is proposed while a row's webhook exists, so nothing is ever sent to it.
_RECEIVER = "/no-receiver"


@feature("projects list", page="")
def _(s):
    return Calls(s.client.projects, page={"all": "1"})


@feature("projects create")
def _(s):
    name = s.name("created")
    return Calls(lambda: s.client.create_project(name), ["--name", name])


@feature("projects rename")
def _(s):
    name = s.name("renamed")
    return Calls(
        lambda: s.project.rename_project(name),
        ["--name", name],
        undo=lambda: s.project.rename_project("bench"),
    )


@feature("projects archive")
def _(s):
    return Calls(s.project.archive_project, undo=lambda: s.project.archive_project(undo=True))


plain_feature("projects settings", "settings")


@feature("projects personal")
def _(s):
    return Calls()


@feature("projects protect")
def _(s):
    return Calls(
        lambda: s.project.protect("ten"),
        ["ten"],
        undo=lambda: s.project.protect("ten", remove=True),
    )


plain_feature("projects protected", "policy")
plain_feature("projects protection-log", "policy_log")


@feature("projects extend")
def _(s):
    child = s.new_project()
    return Calls(lambda: child.extend_project("bench"), ["bench", "--project-id", child.name])


@feature("lessons retrieve", "over two layers")
def _(s):
    child, text = s.child, s.inputs.query()
    return Calls(lambda: child.retrieve(text), ["--project-id", child.name, "--", text])


@feature("lessons update", "an inherited lesson")
def _(s):
    child, key, text = s.child, s.ten[5], s.writer.query()
    arguments = [key, "--content", text, "--project-id", child.name]
    return Calls(lambda: child.update(key, content=text), arguments)


@feature("lessons ls", "inherited", page=PROJECT_PAGE + "/inherited")
def _(s):
    child = s.child
    return Calls(
        lambda: child.ls("ten", inherited=True),
        ["ten", "--inherited", "--project-id", child.name],
        page={"project": child.name},
    )


@feature("tokens create")
def _(s):
    name = s.name("token")
    return Calls(
        lambda: s.client.create_token(name, "reader", project="bench"),
        ["--name", name, "--role", "reader"],
    )


@feature("tokens list")
def _(s):
    return Calls(s.client.tokens)


@feature("tokens revoke")
def _(s):
    key = s.client.create_token(s.name("token"), "reader", project="bench").token_id
    return Calls(lambda: s.client.revoke_token(key), [key])


def _remove_webhooks(s):
    for webhook in s.project.webhooks().webhooks:
        s.project.remove_webhook(webhook.webhook_id)


@feature("webhooks add")
def _(s):
    url = s.server.url + _RECEIVER
    return Calls(lambda: s.project.add_webhook(url), [url], undo=lambda: _remove_webhooks(s))


@feature("webhooks list")
def _(s):
    s.project.add_webhook(s.server.url + _RECEIVER)
    return Calls(s.project.webhooks, undo=lambda: _remove_webhooks(s))


@feature("webhooks rm")
def _(s):
    key = s.project.add_webhook(s.server.url + _RECEIVER).webhook_id
    return Calls(lambda: s.project.remove_webhook(key), [key])


@feature("ui", page="/enter")
def _(s):
    code = httpx.URL(s.client.sign_in_link("bench").url).params
    return Calls(lambda: s.client.sign_in_link("bench"), ["--no-browser"], page=dict(code))


@feature(case="The sign-in page", page="/sign-in")
def _(s):
    return Calls()


def _new_home(s):
    """Its token goes to a file there, and never to the user's own keyring."""
    return {
        "SOVARA_HOME": str(s.folder / s.name("home")),
        "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
    }


@feature("login")
def _(s):
    arguments = ["--url", s.server.url, "--with-token"]
    return Calls(None, arguments, stdin=s.server.token, environment=_new_home(s))


@feature("logout")
def _(s):
    home = _new_home(s)
    s.run(["login", "--url", s.server.url, "--with-token"], stdin=s.server.token, environment=home)
    return Calls(None, ["--url", s.server.url], environment=home)


@feature("completion")
def _(s):
    return Calls(None, ["bash"])


@feature("server config")
def _(s):
    return Calls(None, ["embedding_model", "none"], environment=_new_home(s))


@feature("server stop")
def _(s):
    home = _new_home(s) | {"SOVARA_SERVER_URL": None, "SOVARA_API_KEY": None}
    s.run(["server", "config", "embedding_model", "none"], environment=home)
    s.run(["projects", "list"], environment=home)
    return Calls(environment=home)


@feature("server token")
def _(s):
    return Calls(None, ["--name", s.name("admin"), "--database", s.server.database])


@feature("server check", whole=True)
def _(s):
    return Calls(None, ["--database", s.server.database])


@feature("server backup", whole=True)
def _(s):
    return Calls(None, [s.folder / s.name("backup"), "--database", s.server.database])


@feature("server restore", whole=True)
def _(s):
    backup = next(s.folder.glob("backup*"), s.folder / "backup")
    if not backup.exists():
        s.run(["server", "backup", backup, "--database", s.server.database])
    return Calls(None, [backup, "--database", f"sqlite:///{s.folder / s.name('restored')}"])


@feature("erase", whole=True)
def _(s):
    # No lesson ends in its first word, which an erasure could take for the text cut short.
    text = s.name("Ledger-entry 000") + "x"
    s.project.close_proposal(s.proposal(content=f"{text} asked for a refund."))
    return Calls(lambda: s.project.erase(text), ["--text-file", s.file(text), "--yes"])


plain_feature("erasures", "erasures")
