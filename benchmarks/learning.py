"""What a model is shown of failed runs, and whether the lessons that result are fit to publish."""

import hashlib
import json
import re
import shutil
from dataclasses import dataclass

import msgspec

from benchmarks.harness import copy_database, default_server, project_with_lessons
from benchmarks.learning_relay import Relay
from benchmarks.learning_runs import read_data_set, record, runs
from sovara_wire.errors import SovaraError
from tests.support.corpus import Project

_LESSON_FIELDS = ("path", "title", "when_to_use", "content", "examples", "triggers", "enforce")


@dataclass
class Outcome:
    prompts: list[str]
    changes: str


def run(report, folder, options):
    exchange = options.answers or folder / "answers"
    exchange.mkdir(parents=True, exist_ok=True)
    data = read_data_set(options.runs)
    failed = runs(data)
    copy_database(_recorded(exchange, failed, data.lessons), folder)
    with Relay(exchange) as relay, default_server(folder, **relay.environment()) as server:
        client = server.client()
        captured = [_outcome(relay, _capture, Project(client, each.name)) for each in failed]
        reflected = _outcome(relay, _reflect, Project(client, "together"))
        lengths = [trace.step_count for trace in client.traces("together").traces]
    sizes = [sum(len(step.text + step.output) for step in each.steps) for each in failed]
    report.note(
        f"the {options.runs} set: {len(failed)} runs of {min(lengths)} to {max(lengths)} steps, "
        f"and of {min(sizes):,} to {max(sizes):,} characters"
    )
    _report_shown(report, "capture", failed, [outcome.prompts for outcome in captured])
    _report_shown(report, "reflection", failed, [reflected.prompts] * len(failed))
    waiting = sorted(set(relay.waiting))
    (exchange / "waiting.txt").write_text("".join(f"{name}\n" for name in waiting))
    if not options.answers:
        report.note("fit to publish: not measured without --answers")
    elif waiting:
        (exchange / "changes.md").unlink(missing_ok=True)
        report.note(f"{len(waiting)} requests lack an answer: see {exchange}/waiting.txt")
    else:
        version = _write_changes(exchange / "changes.md", failed, captured, reflected)
        _report_labels(report, exchange / "labels.json", failed, version)


def _recorded(exchange, failed, lessons):
    """Kept between passes, since new random IDs would reorder the lessons in a request."""
    version = hashlib.sha256(repr((failed, lessons)).encode()).hexdigest()[:12]
    stock = exchange.resolve() / f"recorded-{version}"
    if (stock / "done").exists():
        return stock
    shutil.rmtree(stock, ignore_errors=True)
    stock.mkdir()
    # A project for each run, so that no capture depends on the answer about another.
    projects = {each.name: [each] for each in failed} | {"together": failed}
    with default_server(stock) as server:
        for name, its_runs in projects.items():
            project = project_with_lessons(server, name, lessons.values())
            for each in its_runs:
                record(project, each)
    (stock / "done").touch()
    return stock


def _outcome(relay, learn, project):
    start = len(relay.prompts)
    try:
        changes = learn(relay, project)
    except SovaraError as error:
        changes = f"It failed: {error}"
        print(f"      {project.name}: {changes}", flush=True)
    return Outcome(relay.prompts[start:], changes)


def _capture(relay, project):
    waiting = len(relay.waiting)
    captured = project.capture(project.name)
    notes = [f"Dropped: {each.rule} ({each.reason})" for each in captured.dropped]
    undecided = [each.candidate_id for each in captured.candidates if each.state == "undecided"]
    if not undecided or len(relay.waiting) > waiting:
        return _described(project, None, notes)
    project.decide("use", undecided)
    project.place_candidates()
    proposed = project.propose_candidates()
    notes += [f"Candidate: {each.action} {each.reason or ''}" for each in proposed.placements]
    return _described(project, proposed.proposal_id, notes)


def _reflect(relay, project):
    project.learning_mode("suggest")
    reflected = project.reflect()
    notes = [f"Dropped: {each.rule} ({each.reason})" for each in reflected.dropped]
    return _described(project, reflected.proposal_id, notes)


def _described(project, proposal_id, notes):
    changes = project.diff(proposal_id).changes if proposal_id else []
    parts = []
    for change in msgspec.to_builtins(changes):
        if change["subject"] != "lesson":
            continue
        sides = {
            side: {name: change[side][name] for name in _LESSON_FIELDS if change[side].get(name)}
            for side in ("before", "after")
            if change[side]
        }
        shown = json.dumps(sides, indent=1, ensure_ascii=False)
        parts.append(f"Lesson {change['kind']}:\n\n```json\n{shown}\n```")
    return "\n\n".join([*(sorted(parts) or ["No change."]), *sorted(notes)])


def _report_shown(report, name, failed, prompts_by_run):
    missed = [
        each.name
        for each, prompts in zip(failed, prompts_by_run, strict=True)
        if not any(_shows(prompt, each) for prompt in prompts)
    ]
    report.bar(
        f"{name}: runs whose mistaken step and rule are in one prompt",
        len(failed) - len(missed),
        at_least=len(failed),
        detail=f"not {', '.join(missed)}" if missed else "",
    )


def _shows(prompt, run):
    shown = _letters(prompt)
    return _letters(run.mistake.text) in shown and _letters(run.rule) in shown


def _letters(text):
    """The same however often the text was quoted as JSON."""
    return re.sub(r"\\+n|[\W_]", "", text)


def _write_changes(file, failed, captured, reflected):
    """Returns a version, which ties a judge's labels to the changes that were judged."""
    parts = []
    for each, outcome in zip(failed, captured, strict=True):
        home = f"the lesson {each.lesson!r}" if each.lesson else "the policy"
        parts += [
            f"## {each.name}",
            f"Planted mistake: {each.what}",
            f"Step: `{each.mistake.name or 'assistant'}: {each.mistake.text}`",
            f"Rule, in {home}: {each.rule}",
            f"Cause: {each.cause}",
            outcome.changes,
        ]
    body = "\n\n".join([*parts, "## Reflection over all the runs", reflected.changes])
    version = hashlib.sha256(body.encode()).hexdigest()[:12]
    file.write_text(f"# Changes, version {version}\n\n{body}\n")
    return version


def _report_labels(report, file, failed, version):
    if not file.exists():
        report.note(f"every request is answered: judge changes.md, and write {file}")
        return
    labels = json.loads(file.read_text(encoding="utf-8-sig"))
    if labels.get("version") != version:
        raise SystemExit(f"{file} is not for version {version} of changes.md.")
    verdicts = {each.name: labels.get("fit", {}).get(each.name) for each in failed}
    unjudged = [name for name, fit in verdicts.items() if not isinstance(fit, bool)]
    if unjudged:
        raise SystemExit(f"{file} needs true or false for {', '.join(unjudged)}.")
    fit = sum(verdicts.values())
    detail = f"of {len(failed)}, model-labelled"
    report.bar("fit to publish as it is", fit, at_least=16, detail=detail)
