"""Candidates, their plans, and what proposing made of them."""

from collections import defaultdict

from sovara_cli.terminal.text import bold, dim, folder, indent, line, room, safe, short, when
from sovara_wire.learning import Candidate, Placement, PlacingBrief
from sovara_wire.plans import CheckedPlan
from sovara_wire.plurals import counted

_SHOWN_EVIDENCE = 3


def candidates(found: list[Candidate]) -> str:
    groups = defaultdict(list)
    for candidate in found:
        groups[candidate.group_id].append(_candidate(candidate))
    return "\n\n".join(map(_group, groups.values()))


def brief(found: PlacingBrief) -> str:
    lessons = {lesson.lesson_id: lesson for lesson in found.lessons}
    parts = []
    for candidate in found.candidates:
        rows = [_candidate(candidate)]
        for key in found.related[candidate.candidate_id]:
            lesson = lessons[key]
            head = f"Lesson {short(key)}  {bold(line(lesson.title))}  {folder(lesson.path)}"
            rows.append(indent(f"{head}\n{indent(safe(lesson.content))}"))
        parts.append("\n".join(rows))
    if found.candidates_not_shown:
        parts.append(f"and {counted(found.candidates_not_shown, 'more candidate')}")
    if not parts:
        return "No candidates."
    return "\n\n".join([*parts, f"Revision: {found.revision_id}"])


def placement(placed: Placement) -> str:
    outcome = safe(placed.reason) if placed.reason else f"lesson {short(placed.lesson_id)}"
    head = f"{short(placed.candidate_id)}  {placed.action.replace('_', ' ')}  {outcome}"
    return "\n".join([head, *map(indent, _plan(placed.plan))])


def _group(members: list[str]) -> str:
    if len(members) == 1:
        return members[0]
    return "\n".join([f"{len(members):,} similar candidates:", *map(indent, members)])


def _candidate(candidate: Candidate) -> str:
    state = candidate.state.replace("_", " ")
    if candidate.decided_by and candidate.decided_at:
        state += f", {line(candidate.decided_by)} {when(candidate.decided_at)}"
    if candidate.already_documented:
        state += f", already documented in {(candidate.lesson_id or '')[:8]}"
    elif candidate.resembles:
        state += f", resembles lesson {candidate.resembles[:8]}"
    rows = [safe(candidate.rule)]
    if candidate.when_to_use != candidate.rule:
        rows.append(f"When: {safe(candidate.when_to_use)}")
    rows += [f"Example: {safe(example)}" for example in candidate.examples]
    if (diagnosis := candidate.diagnosis) and diagnosis.cause != "missing":
        cause = diagnosis.cause.replace("_", " ")
        rows.append(f"Diagnosis: lesson {short(diagnosis.lesson_id)} was {cause}.")
    rows += _plan(candidate.plan)
    if candidate.reason:
        rows.append(safe(candidate.reason))
    for seen in candidate.evidence[-_SHOWN_EVIDENCE:]:
        where = f" step {', '.join(seen.steps)}" if seen.steps else ""
        rows.append(dim(line(f"{seen.trace_id}{where}: {seen.text}", room(6))))
    if (more := len(candidate.evidence) - _SHOWN_EVIDENCE) > 0:
        rows.append(dim(f"and {counted(more, 'more run')}"))
    head = f"{short(candidate.candidate_id)}  {bold(line(candidate.title))}  {dim(state)}"
    return "\n".join([head, *map(indent, rows)])


def _plan(plan: CheckedPlan | None) -> list[str]:
    if plan is None:
        return []
    lesson = f"lesson {short(plan.lesson_id)}, {line(plan.lesson_title)}"
    if plan.action == "add":
        action = "add it" + (f" to {folder(plan.path)}" if plan.path else "")
    else:
        action = f"edit {lesson}" if plan.action == "edit" else f"it is covered by {lesson}"
    rows = [("Reason", plan.reason), ("Quote", plan.quote), *plan.edit.described()]
    rows += [("Note", note) for note in plan.notes]
    details = [indent(f"{label}: {safe(text)}") for label, text in rows if text]
    return [f"Plan, by {plan.author}: {action}", *details]
