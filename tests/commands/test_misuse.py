"""A command that is used wrongly exits 2, and names the cause."""

import pytest

from tests.support.refusals import refused

CREATE = "lessons create --title T --content C --when-to-use W"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lessons create --title T --content C", "--when-to-use"),
        (CREATE + " --content-file -", "not both"),
        ("lessons update 3f9a", "no option that changes the lesson"),
        ("lessons mv support", "SRC DST"),
        ("lessons cp -i 3f9a a b", "SRC DST"),
        ("lessons rm support/", "not an ID"),
        ("lessons get ,", "No ID"),
        ("lessons ls --at 3f9a --proposal 7be2", "not both"),
        ("lessons history --limit 0", "--limit"),
        ("lessons proposals resolve 7be2", "--take"),
        ("lessons proposals list --status merged", "--status"),
        ("lessons ls --no-such-flag", "--no-such-flag"),
        ("lessons no-such-command", "no-such-command"),
        ("lessons", "No command"),
    ],
)
def test_misuse_is_exit_2(sovara, line, cause):
    refused(sovara(line), "usage", cause, 2)
