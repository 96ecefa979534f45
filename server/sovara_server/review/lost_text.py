"""Text that a proposal drops from lessons that it splits, or that came from a rule file."""

from collections.abc import Iterator

from sovara_server.corpus.ids import quoted
from sovara_server.corpus.splitting import locate, pieces_by_parent
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_wire.lessons import Lesson
from sovara_wire.plurals import counted
from sovara_wire.reviews import Finding, Severity
from sovara_wire.short_text import one_line

_MOST_CHARACTERS_SHOWN = 2_000


def lost_text(merged: MergedProposal) -> Iterator[Finding]:
    overlay = merged.merge.overlay
    pieces = pieces_by_parent(overlay)
    # Elsewhere, dropping a rule is more likely to be the point of the proposal.
    severity: Severity = "warning" if pieces else "info"
    kept = {_words(line) for new in overlay.results() for line in new.content.splitlines()}
    for key, (old, new) in overlay.lessons.items():
        if old is None or (new is not None and new.content == old.content):
            continue
        if not pieces and old.imported_from is None:
            continue
        rest = _without(old.content, pieces.get(key, []))
        lost = [line for line in rest.splitlines() if _words(line) and _words(line) not in kept]
        if text := "\n".join(lost):
            if len(text) > _MOST_CHARACTERS_SHOWN:
                text = f"{text[:_MOST_CHARACTERS_SHOWN]}…"
            message = (
                f"{quoted(old.title)} loses {counted(len(lost), 'line')} that no lesson of the "
                f"proposal has word for word:\n{text}"
            )
            yield Finding("text_lost", severity, [key], message)


def _without(text: str, pieces: list[Lesson]) -> str:
    for start, end in sorted(locate(pieces, text).values(), reverse=True):
        text = f"{text[:start]}\n{text[end:]}"
    return text


def _words(line: str) -> str:
    return one_line(line).lstrip("-*+ ")
