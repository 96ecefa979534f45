"""The examples that a model gives with a rule. A bad one costs only itself."""

from collections import Counter

from sovara_server.corpus import validation
from sovara_server.corpus.ids import quoted
from sovara_server.learning.personal_details import PersonalDetails
from sovara_wire import limits
from sovara_wire.errors import Invalid
from sovara_wire.learning import Dropped
from sovara_wire.plurals import counted
from sovara_wire.short_text import one_line

WHAT_TO_WRITE = (
    "three or four short requests that should find the rule, each in other words, as a user "
    "would type them. Make them up: copy no message, name or other detail from a run"
)


def usable_examples(
    given: list[str], rule: str, details: PersonalDetails
) -> tuple[list[str], list[Dropped]]:
    """Also says why any were left out, without quoting them, since they may be private."""
    kept: list[str] = []
    faults: Counter[str] = Counter()
    for example in validation.unite(filter(None, map(one_line, given))):
        if len(kept) == limits.EXAMPLES:
            faults[f"A lesson has at most {limits.EXAMPLES} examples."] += 1
        elif not _is_valid(example):
            faults[f"An example is plain text of at most {limits.EXAMPLE} characters."] += 1
        elif details.is_copied(example):
            faults["An example may not copy a run's words or e-mail addresses."] += 1
        else:
            kept.append(example)
    return kept, [
        Dropped(f"{counted(count, 'example')} of {quoted(rule)}.", reason)
        for reason, count in faults.items()
    ]


def _is_valid(example: str) -> bool:
    try:
        validation.check_text("An example", example, limits.EXAMPLE)
    except Invalid:
        return False
    return True
