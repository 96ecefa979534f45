"""A fault in sovara itself is reported with enough to find it."""

from sovara_cli.client.sending import Sender


def test_an_unexpected_error_names_its_place(sovara, monkeypatch):
    def break_down(*arguments, **options):
        raise AttributeError("no attribute 'set'")

    monkeypatch.setattr(Sender, "send", break_down)

    error = sovara("projects list").error

    assert error["code"] == "internal" and "no attribute 'set'" in error["message"]
    assert error["hint"].endswith(f"{__file__}:{break_down.__code__.co_firstlineno + 1}")
