"""Keeping credentials out of history, which every reader sees."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sovara_server.corpus import ids
from sovara_server.corpus.overlay import Overlay
from sovara_wire import codec
from sovara_wire.credentials import credentials
from sovara_wire.errors import SecretFound
from sovara_wire.lesson_fields import FIELDS_BY_NAME
from sovara_wire.lessons import Lesson

# Scanning this much takes a fraction of a millisecond. More would keep other writers waiting.
_MOST_CHARACTERS_UNDER_LOCK = 4_000
_ID_FIELDS = (
    "lesson_id",
    "provenance.trace_id",
    "trace_id",
    "must_retrieve",
    "must_not_retrieve",
    "replaces",
    "switches_off",
)


class NewText(NamedTuple):
    """Fields by name, and the stored versions that they follow, whose secrets are no news."""

    fields: list[tuple[str, str]]
    stored: object = None


class ScanFirst(Exception):
    """Leave the transaction, pass `texts` to `SecretCheck.scan`, and begin again."""

    def __init__(self, texts: list[NewText]) -> None:
        self.texts = texts


class SecretCheck:
    """One request's check. It scans each text once, however often it is asked."""

    def __init__(self, *, allowed: bool) -> None:
        self._allowed = allowed
        self._passed: set[str] = set()
        if not allowed:
            # A scan may first have to load the scanner's rules, which no lock should be held for.
            _load_scanner()

    def scan_message(self, message: object) -> None:
        """Scan every string in a message now. Call it outside any transaction."""
        if not self._allowed:
            self.scan([NewText(list(codec.strings(message)))])

    def accept(self, messages: Iterable[object]) -> None:
        """Note messages that were made from what a check has passed."""
        for message in messages:
            self._passed.update(text for _, text in codec.strings(message))

    def require_clean(self, edit: Overlay, replaced: Overlay) -> None:
        """Check all that an edit adds, inside the transaction that saves it.

        `replaced` has the proposal's stored changes, where the edit takes their place.
        """
        if self._allowed:
            return
        texts = list(self._unscanned(edit, replaced))
        size = sum(len(text) for new in texts for _, text in new.fields)
        if size > _MOST_CHARACTERS_UNDER_LOCK:
            raise ScanFirst(texts)
        self.scan(texts)

    def scan(self, texts: Iterable[NewText]) -> None:
        for new in texts:
            _refuse(new)
            self._passed.update(text for _, text in new.fields)

    def _unscanned(self, edit: Overlay, replaced: Overlay) -> Iterator[NewText]:
        # The lessons of a moved folder share their few new paths, which are scanned once.
        listed: set[str] = set()
        for lesson_id, (before, after) in edit.lessons.items():
            fields = [
                (name, text)
                for name, text in codec.strings(_changed_fields(before, after))
                if text not in self._passed and not (name == "path" and text in listed)
            ]
            if not fields:
                continue
            stored = before, replaced.lessons.get(lesson_id)
            kept = {text for _, text in codec.strings(stored)}
            fields = [(name, text) for name, text in fields if text not in kept]
            listed.update(text for name, text in fields if name == "path")
            if fields:
                yield NewText(fields, stored)
        for path in edit.created_folders():
            if path not in self._passed and path not in replaced.folders:
                yield NewText([("path", path)])


def _changed_fields(before: Lesson | None, after: Lesson | None) -> dict[str, object]:
    if after is None:
        return {}
    return {
        name: getattr(after, name)
        for name in FIELDS_BY_NAME
        if before is None or getattr(before, name) != getattr(after, name)
    }


def refuse_secrets(message: object, *, allowed: bool) -> None:
    """For lasting text that is no lesson: a proposal's title, a comment or a case."""
    SecretCheck(allowed=allowed).scan_message(message)


def added_credentials(texts: Iterable[str], stored: object) -> list[tuple[str, str]]:
    """The kind and value of each credential that the stored version doesn't already have."""
    # Scanned as one text, since the halves of a pair can be in two fields.
    found = list(credentials("\n".join(texts)))
    if not found:
        return []
    known = set(credentials("\n".join(text for _, text in codec.strings(stored))))
    return [credential for credential in found if credential not in known]


def _refuse(new: NewText) -> None:
    """The error names the field, never the value."""
    fields = [(name, text) for name, text in new.fields if not _is_own_id(name, text)]
    added = added_credentials([text for _, text in fields], new.stored)
    if not added:
        return
    field, kind = _locate(added, fields)
    what, placeholder = f"a credential ({kind})", "YOUR_API_KEY"
    if kind == "card-number":
        what, placeholder = "a payment card number", "CARD_NUMBER"
    raise SecretFound(
        f"{field} seems to hold {what}; nothing was saved.",
        hint="It would stay in the project's history, so write a placeholder such as "
        f"{placeholder}. If this is a false alarm, pass --allow-secret.",
        field=field,
    )


def _is_own_id(field: str, text: str) -> bool:
    """Our IDs and hashes can be sixteen digits that pass for a card number."""
    is_ours = field in _ID_FIELDS or field.startswith("imported_from.")
    return is_ours and ids.is_whole(text)


def _locate(found: list[tuple[str, str]], fields: list[tuple[str, str]]) -> tuple[str, str]:
    """The first field that holds one of the credentials, and that credential's kind."""
    for field, text in fields:
        for kind, secret in found:
            if secret in text:
                return field, kind
        # An encoded credential is not in the text as it was found, so the field is read alone.
        if kinds := [kind for kind, _ in credentials(text)]:
            return field, kinds[0]
    return fields[0][0], found[0][0]


def _load_scanner() -> None:
    list(credentials("A text to scan"))
