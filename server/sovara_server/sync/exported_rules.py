"""An export's rules, in a project that has imported the same rule files by itself.

A repository that moves to another server brings each section twice: from its file, and in the
export, under other IDs and perhaps split into rules. The version that someone worked on is kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from sovara_server.corpus.ids import quoted, short
from sovara_server.corpus.splitting import split_from
from sovara_server.sync import split_sections
from sovara_server.sync.rule_fields import field_hashes, origin
from sovara_wire.edits import ImportedCheckout
from sovara_wire.errors import Invalid
from sovara_wire.imported_fields import field_hash, imported_with, is_whole_section
from sovara_wire.lesson_fields import RULE_FIELDS
from sovara_wire.lessons import Lesson, Triggers, content_hash
from sovara_wire.rule_text import RuleText

Section = tuple[str, str, str]
Checkouts = Sequence[ImportedCheckout]


@dataclass
class Doubles:
    replaced: list[Lesson] = field(default_factory=list)
    """Sections as their file gave them, of which the export has a better version."""
    needless: list[tuple[Lesson, Lesson]] = field(default_factory=list)
    """Each exported lesson that says no more than its file, with the lesson that is kept."""
    clashing: list[tuple[Lesson, Lesson]] = field(default_factory=list)
    """The same, where each has something that the other lacks."""


def find_doubles(arriving: list[Lesson], others: Iterable[Lesson], checkouts: Checkouts) -> Doubles:
    """`arriving` are the export's new lessons, and `others` those that it doesn't name."""
    doubles, present = Doubles(), _by_section(others, checkouts)
    for section, exported in _by_section(arriving, checkouts).items():
        if not (found := present.get(section)):
            continue
        if len(exported) == 1 and _is_as_imported(exported[0]):
            twin = next((each for each in found if _has_text_of(each, exported[0])), None)
            (doubles.needless if twin else doubles.clashing).append((exported[0], twin or found[0]))
        elif len(found) == 1 and _is_as_imported(found[0]) and _account_for(exported, found[0]):
            doubles.replaced.append(found[0])
        else:
            for lesson in exported:
                if twin := next((each for each in found if _overlap(lesson, each)), None):
                    is_same = all(x.value_in(lesson) == x.value_in(twin) for x in RULE_FIELDS)
                    (doubles.needless if is_same else doubles.clashing).append((lesson, twin))
    return doubles


def refuse_waiting_import(
    arriving: list[Lesson], added: Iterable[tuple[str, Lesson]], checkouts: Checkouts
) -> None:
    """`added` are other open proposals' new lessons. Applying both would double their rules."""
    sections = _by_section(arriving, checkouts)
    for proposal_id, lesson in added:
        if lesson.imported_from and _section_of(lesson, checkouts) in sections:
            proposal = short(proposal_id)
            raise Invalid(
                f"Proposal {proposal} also imports {quoted(lesson.title)} from "
                f"{origin(lesson).file}, so applying both would give you that rule twice. "
                "Nothing was saved.",
                hint=f"Pass --proposal {proposal} to add to it, or apply or close it first.",
                proposal_id=proposal_id,
            )


def _section_of(lesson: Lesson, checkouts: Checkouts) -> Section:
    """A repository often gains a remote, and so a new identity, just as it moves to a team."""
    source = origin(lesson)
    renamed = (x.repository for x in checkouts if source.repository in x.earlier_identities)
    return next(renamed, source.repository), source.file, source.section


def _by_section(lessons: Iterable[Lesson], checkouts: Checkouts) -> dict[Section, list[Lesson]]:
    found = defaultdict(list)
    for lesson in lessons:
        if lesson.imported_from:
            found[_section_of(lesson, checkouts)].append(lesson)
    return found


def _is_as_imported(lesson: Lesson) -> bool:
    """Whether it holds nothing that importing its file again wouldn't bring back."""
    return (
        field_hashes(lesson) == origin(lesson).field_hashes
        and lesson.triggers == Triggers(files=lesson.triggers.files)
        and not (lesson.examples or lesson.enforce or lesson.expires_at or lesson.provenance)
    )


def _has_text_of(lesson: Lesson, section: Lesson) -> bool:
    return _was_cut_from(lesson, section) or RuleText(lesson.content).holds(section.content)


def _was_cut_from(lesson: Lesson, section: Lesson) -> bool:
    """Whether it was all or part of the very text that the file gave the section."""
    return field_hash("content", origin(section).content_hash) in imported_with(lesson)


def _account_for(exported: list[Lesson], section: Lesson) -> bool:
    """Whether each part of the section is an exported rule, word for word or before an edit.

    The file may have changed since the export, and an export may hold only some of the rules.
    """
    if any(_has_all_of(rule, section.content) for rule in exported):
        return True
    changes = split_sections.compare(section.content, exported, moved=set())
    for rule in exported:
        text = changes.texts.get(rule.lesson_id, rule.content)
        if text != rule.content and not _has_all_of(rule, text):
            return False
    return not changes.new_texts


def _has_all_of(rule: Lesson, text: str) -> bool:
    """Whether the rule was this text of its file before any edits.

    When an edited lesson is split, each piece keeps the hash of the whole. So the hash is believed
    only if the rule was never split, or if its one split gave it a hash of its own.
    """
    splits = len(split_from(rule))
    is_own_hash = splits == 0 or (splits == 1 and not is_whole_section(rule))
    return is_own_hash and content_hash(text) == origin(rule).content_hash


def _overlap(exported: Lesson, kept: Lesson) -> bool:
    """A rule that was moved out of the file overlaps nothing, and the export has its only copy."""
    return (
        is_whole_section(exported)
        or _was_cut_from(exported, kept)
        or origin(exported).content_hash == origin(kept).content_hash
        or RuleText(exported.content).holds(kept.content)
        or RuleText(kept.content).holds(exported.content)
    )
