"""Templates, and the filters that they may use. Everything is escaped unless a filter made it."""

import time
from datetime import UTC, datetime
from typing import Any

import jinja2
from markupsafe import Markup

from sovara_server.access.browser_sessions import PAGES
from sovara_server.web import chart, diffs, drafts, layers, line_breaks, text, traces, trials
from sovara_wire import __version__, expiry
from sovara_wire.lesson_fields import DETAILS
from sovara_wire.plurals import counted
from sovara_wire.trials import DEFAULT_DAYS, END_REASONS

_SPANS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def render(template: str, visit: object, values: dict[str, Any]) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values, visit=visit)


def _when(timestamp: str) -> Markup:
    seconds = int((datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds())
    ages = (f"{counted(seconds // span, unit)} ago" for unit, span in _SPANS if seconds >= span)
    shown = timestamp[:10] if seconds > 30 * 86_400 else next(ages, "just now")
    return Markup('<time datetime="{0}" title="{0}">{1}</time>').format(timestamp, shown)


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("sovara_server.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(static=f"{PAGES}/static", version=__version__, detail_fields=DETAILS)
_TEMPLATES.globals.update(overridden=layers.overridden, can_open_run=traces.can_open)
_TEMPLATES.globals.update(drafts=drafts, end_reasons=END_REASONS, trial_days=DEFAULT_DAYS)
_TEMPLATES.tests.update(rewritable=diffs.can_be_rewritten)
_TEMPLATES.filters.update(
    visible=text.visible,
    markdown=text.markdown,
    when=_when,
    expiry_state=lambda expires_at: expiry.state(expires_at, time.time()),
    expiry_time=expiry.shown,
    counted=counted,
    thousands="{:,}".format,
    label=lambda name: name.replace("_", " ").capitalize(),
    changed_fields=diffs.changed_fields,
    sides=diffs.sides,
    edits_of_each_side=diffs.edits_of_each_side,
    one_line=line_breaks.in_input,
    chart=chart.lay_out,
    interval_drawing=trials.lay_out,
)
