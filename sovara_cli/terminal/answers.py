"""Retrieved lessons, and who received them."""

from msgspec import UNSET

from sovara_cli.terminal.lessons import place
from sovara_cli.terminal.text import bold, dim, indent, line, next_step, safe, short, table, when
from sovara_wire.retrieval import Answer, Deliveries, Hit, ScoreParts


def answer(found: Answer, *, in_session: bool) -> str:
    nothing = (
        "No lesson fits, apart from any that this session has already received."
        if in_session
        else "No lesson fits."
    )
    parts = [f"Withdrawn: {line(gone.title)}  {short(gone.lesson_id)}" for gone in found.withdrawn]
    parts += [_hit(hit) for hit in found.lessons] or [nothing]
    if (why := found.why_not) is not UNSET:
        parts.append(f"Lesson {short(why.lesson_id)}: {safe(why.message)}\n{_parts(why.explain)}")
        if offer := why.add_example:
            parts.append(next_step(safe(offer.message).removesuffix("."), offer.command))
    return "\n\n".join(parts)


def deliveries(found: Deliveries) -> str:
    rows = [
        (
            when(entry.delivered_at),
            line(entry.user, 20),
            line(entry.session, 40),
            short(entry.revision_id) + dim(" (in a trial)" if entry.trial_id else ""),
            line(entry.matched, 30) + dim(" (withdrawn)" if entry.withdrawn_at else ""),
        )
        for entry in found.deliveries
    ]
    headers = ("Delivered", "To", "Session", "Revision", "Matched")
    nobody = "No session has received it. Retrievals that name no session are not recorded."
    return table(headers, rows) if rows else nobody


def _hit(hit: Hit) -> str:
    why = dim(f"{hit.score:.2f} {line(', '.join(hit.matched))}")
    head = f"{bold(line(hit.title))}  {short(hit.lesson_id)}  {place(hit)}  {why}"
    body = dim(safe(hit.when_to_use)) if hit.content is UNSET else safe(hit.content.rstrip())
    explained = "" if hit.explain is UNSET else f"\n{_parts(hit.explain)}"
    return f"{head}{explained}\n{indent(body)}{dim(' [cut to fit]') if hit.truncated else ''}"


def _parts(parts: ScoreParts) -> str:
    trigger = "" if parts.narrowness is None else f"; trigger narrowness {parts.narrowness:.2f}"
    # At 0 or 1, the floor is no figure to compare the chance with.
    floor = f" (floor {parts.floor:.1%})" if 0 < parts.floor < 1 else ""
    text = (
        f"{parts.relevance:.1%} likely to be relevant{floor}; "
        f"keywords {parts.keywords:.3f} + meaning {parts.meaning:.3f}"
    )
    return indent(dim(text + trigger))
