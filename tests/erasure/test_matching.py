import json
import random
import unicodedata
from urllib.parse import quote

import pytest

from sovara_cli.formats import agentsmesh
from sovara_cli.formats.folders import file_names
from sovara_server.erasure.matching import Finder
from sovara_server.erasure.replacing import Replacer
from sovara_wire.errors import Invalid

NAME = "José Müller"
GONE = "erased-abcdef00"


def replacer(text=NAME):
    return Replacer(Finder(text), "abcdef" * 3)


@pytest.mark.parametrize(
    "spelling",
    [
        "JOSÉ MÜLLER",
        unicodedata.normalize("NFD", NAME),
        "\uff2aosé\u00a0Mül\u00adler",
        "José  \r\n  Müller",
        "José\n> Müller",
        "José Mül\nler",
        "josé_müller",
        r"José\s+Müller",
        r"Jos\u00E9\nM\u00fcller",
        r"Jose\\u0301 M\\u00dcller",
        r"José\ Müller",
        "Jos%C3%A9%20M%C3%BCller",
        "Jos&eacute;&nbsp;M&#252;ller",
    ],
)
def test_each_spelling_is_replaced_and_nothing_beside_it(spelling):
    assert replacer().text(f"ß \\t ﬁ {spelling}'s ﬁle") == f"ß \\t ﬁ {GONE}'s ﬁle"


@pytest.mark.parametrize(
    ("text", "stored", "left"),
    [
        ("Strauß", "STRAUSS", GONE),
        ("Việt", "Vie\u0302\u0323t", GONE),
        ("Işık", "IŞIK", GONE),
        ("O'Neil", "O\u2019Neil", GONE),
        ("王伟", "请联系王伟。", f"请联系{GONE}。"),
        ("𠮷田", json.dumps("𠮷田"), f'"{GONE}"'),
        ("nancy", r"C:\nancy", f"C:\\{GONE}"),
        ("/Acme/", "a/Acme/b/", f"a/{GONE}/b/"),
        ("a.c*me", "abccme", "abccme"),
        ("Acme", r"\ud800 %ff Acme", rf"\ud800 %ff {GONE}"),
        (NAME, "Jose Muller", "Jose Muller"),
        ("Müller", "call-muller", "call-muller"),
        ("C++ Acme", "magic-acme", "magic-acme"),
        (NAME, "call-josé-0123abcd.md", "call-josé-0123abcd.md"),
        (NAME, "José met Müller", "José met Müller"),
        (NAME, "Call José Mü…", f"Call {GONE}…"),
        (NAME, '"Call José…" was added', f'"Call {GONE}…" was added'),
        (NAME, "x" * 92 + " José Mü", "x" * 92 + f" {GONE}"),
        (NAME, "Call José", "Call José"),
        (NAME, "Call Jo…", "Call Jo…"),
        (NAME, "SanJosé…", "SanJosé…"),
    ],
)
def test_what_counts_as_the_text(text, stored, left):
    assert replacer(text).text(stored) == left


@pytest.mark.parametrize(
    "name", [NAME, "Zoë O'Néil", "Acme, Inc.", "jo@acme.example", "Søren Groß"]
)
def test_it_is_found_in_the_names_that_exports_make(name):
    for slug in (file_names.slug, agentsmesh._slug):
        assert replacer(name).text(slug(f"Call {name} first")) == f"call-{GONE}-first"


def test_it_is_found_where_an_exported_file_s_name_was_cut():
    start = "x" * 35
    file = file_names.slug(f"{start} {NAME}") + "-0123abcd.md"
    assert replacer().text(file) == f"{start}-{GONE}-0123abcd.md"


@pytest.mark.parametrize("text", ["", " \n", "Bob", "a b c", "王", "-----", "erased", "x" * 4_001])
def test_a_text_that_cannot_be_erased_safely_is_refused(text):
    with pytest.raises(Invalid):
        Finder(text)


@pytest.mark.parametrize("text", ["user", "2026"])
def test_states_times_and_ids_stay_readable(text):
    time = "2026-01-01T00:00:00Z"
    made = {"kind": "user", "role": "user", "lesson_id": "ab2026", "expires_at": time, "at": time}
    assert replacer(text).value(made | {"text": text}) == made | {"text": GONE}


def test_texts_that_differed_still_differ_and_none_holds_the_text():
    rng = random.Random(17)
    parts = [NAME, NAME.upper(), quote(NAME), json.dumps(NAME), *"ßİ\u0301\u200d\\%& \n0…", "José"]
    texts = {"".join(rng.choices(parts, k=rng.randrange(6))) for _ in range(1_000)}
    replaced = set(map(replacer().text, texts))

    assert len(replaced) == len(texts)
    assert not any("ller" in text.lower() for text in replaced)
