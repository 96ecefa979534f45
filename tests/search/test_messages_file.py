"""`--messages-file`, in each of its forms."""

import json

import pytest

from sovara_cli.files.messages import read_messages
from sovara_wire.errors import Invalid

MESSAGES = [
    {"role": "user", "content": [{"type": "text", "text": "I want a refund\u2028"}]},
    {"role": "assistant", "content": "Shall I go ahead?", "refusal": None},
    {"role": "user", "content": "yes please"},
]
LINES = [json.dumps(message, ensure_ascii=False) for message in MESSAGES]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(MESSAGES, indent=2),
        json.dumps({"model": "any", "messages": MESSAGES}, indent=2),
        json.dumps({"model": "any", "input": MESSAGES}),
        "\n".join(LINES),
        "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n",
    ],
)
def test_each_form_of_the_file_reads_alike(tmp_path, text):
    (tmp_path / "chat").write_bytes(text.encode())

    assert read_messages(str(tmp_path / "chat")) == MESSAGES


def test_an_object_without_messages_is_named(tmp_path):
    (tmp_path / "chat").write_text(json.dumps({"history": MESSAGES}))

    with pytest.raises(Invalid, match="holds no list of messages"):
        read_messages(str(tmp_path / "chat"))


def test_a_bad_line_is_named(tmp_path):
    (tmp_path / "chat").write_text(f"{LINES[1]}\n\n{{oops")

    with pytest.raises(Invalid, match="line 3"):
        read_messages(str(tmp_path / "chat"))


@pytest.mark.parametrize("new_database", ["sqlite"], indirect=True)
def test_the_command_reads_a_conversation_from_standard_input(sovara, project):
    project.publish("Refunds")

    outcome = sovara("lessons retrieve --messages-file -", stdin="\n".join(LINES))

    assert [hit["title"] for hit in json.loads(outcome.stdout)["lessons"]] == ["Refunds"]
