"""An answer as the text that a tool returns."""

import shlex

from msgspec import UNSET

from sovara_wire.retrieval import Answer


def as_text(answer: Answer, why_not: list[str]) -> str:
    """The server's block, which a lesson's text can't break out of."""
    lessons = answer.prompt or "No lesson fits."
    return "\n".join([lessons, *answer.notices, *why_not, f"revision_id: {answer.revision_id}"])


def why_not_lines(answer: Answer, project: str, proposal: str = "") -> list[str]:
    if (why := answer.why_not) is UNSET:
        return []
    lines = [f"Lesson {why.lesson_id}: {why.message}"]
    if offer := why.add_example:
        scope = ["--personal"] if offer.personal else ["--project-id", project]
        scope += ["--proposal", proposal] if proposal else []
        lines += [offer.message, f"{offer.command} {shlex.join(scope)}"]
        if not offer.personal:
            lines.append("propose_update does the same, with `examples` and `remove_examples`.")
        lines.append("An example is kept for good, so first take out any personal details.")
    return lines
