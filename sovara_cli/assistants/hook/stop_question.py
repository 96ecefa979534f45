"""The question that an assistant is asked when it stops after a failure or a pause."""

from sovara_cli.assistants.hook.event import STOP_QUESTION_OPENING
from sovara_wire.plurals import counted

_QUESTION = (
    "Would a general rule, which no lesson gives yet, spare a later session this? "
    'Usually not: then say only "Nothing to propose." '
    "If so, state the rule, and once the user agrees, propose it with {}. "
    "That sends only the lesson. Don't import or upload the session unless the user says so."
)
_TO_THE_PROJECT = "the `propose_lesson` tool or `sovara lessons create`"
_TO_THE_PERSONAL_PROJECT = "`sovara lessons create --personal`"


def stop_question(failures: int, pauses: int, *, is_personal: bool) -> str:
    counts = []
    if failures:
        counts.append(counted(failures, "failed call"))
    if pauses:
        counts.append(f"{counted(pauses, 'call')} that a lesson paused or blocked")
    how = _TO_THE_PERSONAL_PROJECT if is_personal else _TO_THE_PROJECT
    return f"{STOP_QUESTION_OPENING} {' and '.join(counts)}. {_QUESTION.format(how)}"
