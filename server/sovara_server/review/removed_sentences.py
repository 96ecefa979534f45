"""The sentences that a lesson loses when what was learnt from a run is worked into it."""

from collections.abc import Iterator

from sovara_server.corpus.ids import quoted
from sovara_server.proposals.merged_proposal import MergedProposal
from sovara_server.search.passages import SENTENCE_END
from sovara_wire.plurals import counted
from sovara_wire.reviews import Finding
from sovara_wire.short_text import one_line


def removed_sentences(merged: MergedProposal) -> Iterator[Finding]:
    for key, (before, new) in merged.merge.overlay.lessons.items():
        if new is None or not new.provenance:
            continue
        old = before or merged.production.lesson(new.replaces or "")
        if old is None or old.content == new.content:
            continue
        kept = set(_sentences(new.content))
        if removed := [each for each in _sentences(old.content) if each not in kept]:
            head = f"{quoted(old.title)} loses or rewords {counted(len(removed), 'sentence')}:"
            yield Finding("sentences_removed", "info", [key], "\n".join([head, *removed]))


def _sentences(text: str) -> list[str]:
    return list(filter(None, map(one_line, SENTENCE_END.split(text))))
