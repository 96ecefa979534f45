"""Reviews, tests and cases."""

import textwrap
from itertools import zip_longest

from sovara_cli.terminal.text import bold, coloured, dim, indent, line, room, safe, short, table
from sovara_wire.cases import Case, Cases
from sovara_wire.plurals import counted
from sovara_wire.reviews import (
    CaseOutcome,
    Excerpt,
    ModelUse,
    ProposalTest,
    RetrievalChange,
    Review,
)

_STALE = " (stale: the proposal, production, a parent or the cases have changed since)"
_EXCERPT_LINES = 8


def review(shown: Review) -> str:
    stale = _STALE if shown.stale else ""
    rows = [f"{coloured(shown.verdict)}: {counted(len(shown.findings), 'finding')}{stale}"]
    for finding in shown.findings:
        lessons = " ".join(map(short, finding.lesson_ids[:8]))
        rows += [f"\n{coloured(finding.severity)}  {finding.code}  {lessons}"]
        rows.append(indent(safe(finding.message)))
        if finding.pair:
            rows.append(_side_by_side(finding.pair))
    if (start := shown.start_tokens) and start.before != start.after:
        rows.append(
            f"\nA session starts with about {start.before:,} tokens of always-on lessons now, "
            f"and {start.after:,} once this is applied."
        )
    if shown.cases:
        rows += [f"\n{retrieval_summary(shown)}", *map(retrieval_change, shown.retrieval_diff)]
    return "\n".join(
        [*rows, dim(safe(shown.model_review.message) + _token_usage(shown.model_review.model))]
    )


def proposal_test(shown: ProposalTest) -> str:
    stale = _STALE if shown.stale else ""
    rows = [coloured(shown.verdict) + shown.summary.removeprefix(shown.verdict) + stale]
    rows += map(case_outcome, shown.changed)
    if shown.model:
        rows.append(dim(_token_usage(shown.model).strip()))
    return "\n".join(rows)


def case_outcome(case: CaseOutcome) -> str:
    word = coloured("fixed" if case.passed_with else "broken")
    head = f"{word}  {short(case.case_id)}  {line(case.input, room(20))}"
    return f"{head}\n{indent(safe(case.reason))}"


def cases(found: Cases) -> str:
    rows = [
        (
            short(case.case_id),
            line(case.input or case.command or " ".join(case.files), room(55)),
            line(_expects(case), 60),
        )
        for case in found.cases
    ]
    return (
        table(("ID", "Input", "Expects"), rows)
        if rows
        else "There are no golden cases. To learn how to add one, run `sovara cases add -h`."
    )


def _expects(case: Case) -> str:
    parts = [f"+{key[:8]}" for key in case.must_retrieve]
    parts += [f"-{key[:8]}" for key in case.must_not_retrieve]
    if case.retrieves_nothing:
        parts.append("no lesson")
    parts += [f'"{text}"' for text in case.contains]
    if case.pattern:
        parts.append(f"/{case.pattern}/")
    if case.judge:
        parts.append(f"judged: {case.judge}")
    return ", ".join(parts)


def retrieval_summary(shown: Review) -> str:
    return f"Retrieval changes for {len(shown.retrieval_diff):,} of {counted(shown.cases, 'case')}."


def retrieval_change(change: RetrievalChange) -> str:
    kinds = (("gains", change.gained), ("loses", change.lost), ("pushes out", change.pushed_out))
    rows = (
        f"{coloured(verb)} {line(named.title)}  {short(named.lesson_id)}"
        for verb, lessons in kinds
        for named in lessons
    )
    return indent(f"{line(change.input, room(4))}\n" + indent("\n".join(rows)))


def _side_by_side(pair: list[Excerpt]) -> str:
    width = room(8) // 2

    def column(side: Excerpt) -> list[str]:
        where = f" (proposal {side.proposal_id[:8]})" if side.proposal_id else ""
        text = textwrap.wrap(line(side.content, 2_000), width, max_lines=_EXCERPT_LINES)
        return [line(side.title, width - len(where)) + where, *text]

    head, *body = (
        f"{left:{width}} │ {right}" for left, right in zip_longest(*map(column, pair), fillvalue="")
    )
    return indent("\n".join([bold(head), *body]), "    ")


def _token_usage(use: ModelUse | None) -> str:
    if use is None:
        return ""
    return f" {line(use.name)}: {use.input_tokens:,} tokens in, {use.output_tokens:,} out."
