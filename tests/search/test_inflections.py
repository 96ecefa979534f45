"""A word finds its other forms, in each language that a project's lessons are in."""

import random
import tracemalloc

import msgspec
import numpy as np
import pytest

from sovara_server.corpus.overlay import LessonEdit
from sovara_server.search.index import Index
from sovara_server.search.query import read_query
from sovara_server.search.ranking import Ranking
from sovara_server.search.selection import select
from sovara_server.search.text_match import Matcher
from sovara_server.search.words import fold
from sovara_wire.lessons import Lesson
from sovara_wire.projects import Settings
from sovara_wire.retrieval import Retrieve


def lesson(title, content):
    fields = {"lesson_id": title, "path": "", "title": title, "when_to_use": "", "content": content}
    return msgspec.convert(fields, Lesson)


def ask(index, text):
    request = Retrieve(text=text)
    ranking = Ranking(index, read_query(request, Settings()), None, {})
    return [hit.title for hit in select(ranking, request).hits]


# A title, its content, and other forms of one of their words.
LESSONS = [
    ("Sipariş", "Kargo numarasını müşteriye gönderin.", "Siparişleri siparişin siparişlerimiz"),
    ("Kart", "Kayıp ise hemen kapatın.", "kartımı kartları"),
    ("Kredi", "Faiz oranını açıklayın.", "kredisi krediler"),
    ("Rückerstattung", "Nur mit dem Beleg.", "Rückerstattungen"),
    ("Haus", "Die Tür ist immer zu.", "Häuser Häusern"),
    ("Annuler", "Le client ne paie pas les frais.", "annulée annulez annulations"),
    ("Devolución", "El cliente debe traer el recibo.", "devoluciones"),
    ("Reservar", "Se hace por la web.", "reservamos reservaría"),
    ("Restituzione", "Il cliente deve avere lo scontrino.", "restituzioni"),
    ("Reclamação", "O cliente não paga a taxa.", "reclamações"),
    ("Bestelling", "Controleer altijd het adres van de klant.", "bestellingen"),
    ("Zamówienie", "Sprawdź adres przed wysyłką.", "zamówienia zamówieniach zamówieniami"),
    ("Objednávka", "Před odesláním ověřte adresu.", "objednávky objednávkách"),
    ("Leverans", "Kunden ska inte betala för frakt.", "leveranserna"),
    ("Pakke", "Kunden skal ikke betale for fragt.", "pakkerne"),
    ("Kvittering", "Sendes til kunden etter kjøp.", "kvitteringene"),
    ("Lasku", "Tarkista aina eräpäivä.", "laskusta laskulla"),
    ("Kenkä", "Koko ei vaihdu, jos sitä on käytetty.", "kenkää"),
    ("Számla", "Mindig ellenőrizd az összeget.", "számlát számlák számlában"),
    ("Kirim", "Periksa alamat dan nomor yang benar.", "dikirim kiriman"),
    ("Comandă", "Verifică adresa și numărul.", "comanda"),
    ("Užsakymas", "Patikrinkite adresą ir numerį.", "užsakymų užsakymams"),
    ("Возврат", "Нужен чек.", "возвратами"),
    ("புத்தகம்", "முகவரியை சரிபார்க்கவும்", "புத்தகங்கள்"),
    ("किताब", "पता जाँचें", "किताबें किताबों"),
    ("Պատվեր", "Ստուգեք հասցեն", "պատվերները"),
    ("Production restarts", "Drain the node first.", "restarting"),
]
MIXED = [lesson(title, content) for title, content, _ in LESSONS]


@pytest.mark.parametrize(("title", "content", "forms"), LESSONS)
def test_one_word_finds_its_lesson_with_or_without_accents(title, content, forms):
    for index in (Index.of([lesson(title, content)]), Index.of(MIXED)):
        for form in f"{forms} {fold(forms)} {forms.upper()}".split():
            assert ask(index, form)[:1] == [title], form


@pytest.mark.parametrize(
    ("request_", "title"),
    [
        ("Darf ich bitte meine Rückerstattungen haben?", "Rückerstattung"),
        ("siparişlerim nerede acaba", "Sipariş"),
        ("Quisiera saber de mis devoluciones", "Devolución"),
    ],
)
def test_common_words_do_not_drown_a_request(request_, title):
    assert ask(Index.of(MIXED), request_) == [title]


def test_a_name_in_capitals_is_no_common_word():
    index = Index.of([*MIXED, lesson("EU rules", "Follow it."), lesson("US rules", "Follow it.")])

    assert ask(index, "rules for the EU")[0] == "EU rules"
    assert "=eu" in Matcher(index, None, index.alive).match("rules for the EU").focus_terms


def test_common_words_alone_find_nothing():
    assert ask(Index.of(MIXED), "immer nur") == []


def test_an_english_lesson_is_not_stemmed_as_another_language():
    index = Index.of([*MIXED, lesson("Important", "It is for the team.")])

    assert ask(index, "producer") == ask(index, "importado") == []


def test_a_lesson_too_short_to_tell_is_read_in_the_languages_of_the_others():
    short = lesson("Fatura", "Tutar kontrol edilir.")

    assert ask(Index.of([*MIXED[:2], short]), "faturalar") == ["Fatura"]


def test_matches_depend_only_on_the_live_lessons():
    def matches(index, text):
        total = Matcher(index, None, index.alive).match(text).total
        return {index.table.lessons[slot].title: total[slot] for slot in np.flatnonzero(total)}

    chance = random.Random(1)
    lessons = [*MIXED, lesson("Fatura", "Tutar kontrol edilir.")]
    text = " ".join(["faturalar", *(forms.split()[0] for _, _, forms in LESSONS[:12])])
    whole = Index.of(lessons)
    matches(whole, text)
    for _ in range(20):
        kept = [lessons[-1], *chance.sample(MIXED, 4)]
        edits = {each.lesson_id: LessonEdit(each, None) for each in lessons if each not in kept}

        assert matches(whole.changed(edits), text) == matches(Index.of(kept), text)


def test_nothing_is_kept_of_a_very_long_word_in_a_request():
    index = Index.of([lesson("Die Sequenz und der Befund", "Wir prüfen sie für den Kunden.")])
    assert ask(index, "Sequenzen und Befunde") == ["Die Sequenz und der Befund"]

    tracemalloc.start()
    ask(index, "Sequenz und Befund " + "gattaca" * 10_000)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert kept < 50_000
