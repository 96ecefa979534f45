"""What traces redact and lessons refuse, and what both leave alone."""

import json
import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovara_wire import traces
from sovara_wire.credentials import REDACTED, credentials, redact, redact_credentials
from sovara_wire.errors import SecretFound
from sovara_wire.traces import clean
from tests.support.credentials import fake_credentials
from tests.support.leaks import FORMS, HARMLESS, escapings, leaks

LEAKS = [leaks(seed) for seed in range(5)]
TEST_CARD = "4242 4242 4242 4242"


def card(start, length=16):
    digits = start + "".join(random.Random(start).choices("0123456789", k=length - len(start) - 1))
    doubled = [int(digit) * (2 - place % 2) for place, digit in enumerate(reversed(digits))]
    return digits + str(-sum(sum(divmod(number, 10)) for number in doubled) % 10)


def grouped(digits, gap):
    edges = (0, 4, 10, 15) if len(digits) < 16 else (0, 4, 8, 12, 16, 19)
    groups = [digits[start:end] for start, end in pairwise(edges)]
    return gap.join(filter(None, groups))


@pytest.mark.parametrize("form", LEAKS[0])
def test_a_secret_is_redacted_and_refused_as_tools_print_it(form):
    for leak in (each[form] for each in LEAKS):
        for text in escapings(leak.text):
            redacted = redact(text)
            assert not [piece for piece in leak.pieces if piece in redacted]
            assert redact(redacted) == redacted == redact_credentials(text)
            assert list(credentials(text)) and not list(credentials(redacted))


@pytest.mark.parametrize("form", FORMS)
def test_only_the_secret_is_replaced(form):
    names = ("password", "hex", "token", "base64", "uuid", "github", "word")
    wanted = FORMS[form].format(**dict.fromkeys(names, REDACTED))
    wanted = wanted.replace(REDACTED * 2, REDACTED).replace("a(" + REDACTED, REDACTED)
    assert list(map(redact, escapings(LEAKS[0][form].text))) == escapings(wanted)


@pytest.mark.parametrize("kind", fake_credentials())
def test_a_providers_token_is_redacted_on_a_line_of_json(kind):
    secret = fake_credentials()[kind]
    for text in escapings(f"Résumé:\n{secret}\nDone.")[1:]:
        redacted = redact(text)
        assert secret.removesuffix(" KEY-----")[-50:].split("\n")[0][-12:] not in redacted
        assert "Done." in redacted and json.loads(redacted)


@pytest.mark.parametrize("text", HARMLESS)
def test_placeholders_code_and_prose_stay(text):
    for escaped in escapings(text):
        assert (redact(escaped), list(credentials(escaped))) == (escaped, [])


def test_a_secret_is_also_redacted_where_it_comes_again_without_its_name():
    text = "API_KEY={0}\nError: {0} was rejected"
    assert redact(text.format(fake_credentials()["sovara"][-30:])) == text.format(REDACTED)


def test_the_text_around_a_key_stays():
    key = fake_credentials()["RSA key"]
    certificate = fake_credentials(2)["RSA key"].replace("RSA PRIVATE KEY", "CERTIFICATE")
    assert redact(f"{certificate}\n{key}\n{certificate}") == (
        f"{certificate}\n{REDACTED}\n{certificate}"
    )
    assert redact(f"{key[:170]}\nThen the log goes on.") == f"{REDACTED}\nThen the log goes on."


def test_a_token_is_found_wherever_it_lies_in_a_long_text():
    token = fake_credentials()["GitHub"]
    for before in (31_990, 39_990, 71_990, 72_001):
        text = "é" * before + " {} and more"
        assert redact(text.format(token)) == text.format(REDACTED)


def test_no_cut_leaves_part_of_a_key():
    # Redaction shrinks these so far that no later cut would hide the seam of an earlier one.
    tokens = [fake_credentials(seed)["OpenAI"] for seed in range(300)]
    assert clean("\n".join(tokens)) == "\n".join([REDACTED] * 300)
    key = fake_credentials()["RSA key"]
    for before in range(0, 1_500, 97):
        cleaned = clean(f"{'. ' * before}{key}{' .' * (1_500 - before)}", 2_000)
        assert len(cleaned) <= 2_000 and set(cleaned) <= set(f". \n…{REDACTED}")


def test_the_middle_of_a_huge_text_is_cut_without_being_scanned(monkeypatch):
    scanned = []
    monkeypatch.setattr(traces, "redact", lambda text: scanned.append(len(text)) or redact(text))
    secret = "Zq8vN2xLk4Tb7RwYc1Hd"
    text = f"export API_TOKEN={secret}\n{'Working. ' * 1_000_000}\nRefused {secret} at last."

    assert clean(text) == traces.ends(text.replace(secret, REDACTED), 20_000)
    assert sum(scanned) < 500_000


@pytest.mark.parametrize("kind", ["OpenAI", "RSA key"])
def test_cutting_a_huge_text_leaves_no_part_of_a_key(kind, monkeypatch):
    monkeypatch.setattr(traces, "_SCANNED_END", 20_000)
    key = fake_credentials()[kind]
    for shift in range(0, len(key), len(key) // 4):
        text = " " * shift + f"{key}\n" * (50_000 // len(key)) + " " * shift
        # A cut may fall inside the word that stands for a secret.
        assert set(clean(text)) <= set(f" \n…{REDACTED}")


FRAGMENTS = [
    *(leak.text for leak in LEAKS[0].values() if len(leak.text) < 400),
    *HARMLESS,
    *("password", "token", "=", ": ", '"', "'", "\\", "\n", " ", "é", "\ud83d", "\0", "@"),
    *(REDACTED, TEST_CARD, "a1b2c3"),
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_redacting_twice_changes_nothing_and_leaves_nothing_to_refuse(text):
    for hide in (redact, redact_credentials):
        once = hide(text)
        assert hide(once) == once
        position = 0
        for kept in once.split(REDACTED):
            position = text.index(kept, position) + len(kept)
    assert not list(credentials(redact(text)))


@pytest.mark.parametrize(
    "number",
    [card("4539"), card("51"), card("2221"), card("37", 15), card("6011"), card("3530")],
)
def test_a_card_number_is_redacted_and_refused(number):
    for written in (grouped(number, gap) for gap in ("", " ", "  ", "-", ".")):
        for setting in ("Charge {}.", "Card:\n{} 12/29 123", "4,{},x", "card_id={}"):
            texts = escapings(setting.format(written))
            assert list(map(redact, texts)) == escapings(setting.format(REDACTED))
            assert list(map(redact_credentials, texts)) == texts
            assert list(credentials(texts[0])) == [("card-number", written)]


def test_other_long_numbers_stay():
    visa = card("4539")
    wrong = visa[:-1] + str((int(visa[-1]) + 1) % 10)
    numbers = [wrong, card("1767"), card("1767", 13), card("2027", 14), card("9")]
    settings = ["order {}", '"orderId": {}', "0.{}", "a{}", "ORD-{}", "{}12345", "Invoice no. {}"]
    for text in [*numbers, *(setting.format(visa) for setting in settings)]:
        assert redact(text) == text


def test_a_lesson_may_name_a_test_card_which_a_trace_still_redacts(project):
    text = f"In staging, pay with {TEST_CARD}."
    assert project.get(project.publish("Paying", text)).content == text
    assert clean(text) == f"In staging, pay with {REDACTED}."


def test_a_server_redacts_from_traces_what_it_refuses_in_lessons(project, http):
    forms = ("PostgreSQL URL", "env AWS secret alone", "mysql -p", "key behind '> ', whole")
    texts = [*(LEAKS[0][form].text for form in forms), f"Charge {card('4539')}"]
    # Over plain HTTP, so that only the server can have redacted them.
    steps = [{"kind": "tool", "output": text} for text in texts]
    assert http.post("/traces", json={"trace_id": "t", "steps": steps}).status_code == 200

    for text, step in zip(texts, project.probe("t").steps, strict=True):
        assert step.output == redact(text) != text
        with pytest.raises(SecretFound):
            project.create(title="T", content=text, when_to_use="W")
