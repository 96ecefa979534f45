"""A marker, sent through every route that writes. A new route needs its call here."""

from pathlib import Path

from sovara_cli.client.settings import Remote
from sovara_wire import endpoints
from sovara_wire.cases import NewCase
from sovara_wire.edits import ImportedLesson, Upload
from sovara_wire.forwarding import Forward, ForwardedFailure
from sovara_wire.learning import Suggestion, TraceFindings
from sovara_wire.lessons import ImportedFrom, Triggers, content_hash
from sovara_wire.plans import GivenPlan
from sovara_wire.retrieval import AgentCall, Retrieve
from sovara_wire.spans import Part, RecordSpans, Span
from sovara_wire.tightening import Rule
from sovara_wire.traces import NewStep
from tests.support.corpus import Project

MARKER = "Zqxwv Jëkkpf"
SLUG = "zqxwv-jëkkpf"
WORDS = ("zqxwv", "kkpf")


def plant(client):
    """Returns the project, with the marker everywhere but in production."""
    project = Project(client, client.create_project(SLUG).project_id)
    project.name = client.rename_project(project.name, "support").name
    project.settings(repository=MARKER)
    admin = _token(project, f"Admin {MARKER}", "admin")
    approver = _token(project, f"Lead {MARKER}", "publisher")
    server_admin = _use(client, admin)
    client.revoke_token(client.create_token(f"CI {MARKER}", "reader", project="support").token_id)
    for step in (_edit, _import_and_sync, _learn, _deliver):
        step(project)
    _approve(project, approver)
    _leave_work_open(project)
    _use(client, server_admin)
    project.land(project.remove(path=MARKER))
    _without_text(project)
    return project


def _token(project, name, role):
    return project.client.create_token(name, role, project=project.name).token


def _use(client, token):
    """Switch tokens on the same connection, and return the earlier one."""
    destination = client._subject.destination
    earlier, destination.remote = destination.remote, Remote(destination.remote.url, token)
    return earlier.token


def _propose(project, word, **fields):
    texts = (f"{word} {MARKER}", f"{word}: call {MARKER.upper()}.", f"{word} for {MARKER}")
    return project.propose(*texts, **{"path": MARKER} | fields)


def _edit(project):
    key = project.create_proposal(title=MARKER).proposal_id
    triggers = Triggers(files=(f"{SLUG}/*",), commands=(f"mail {MARKER}",), keywords=(MARKER,))
    first = _propose(project, "Refunds", proposal=key, triggers=triggers, examples=[MARKER])
    second = _propose(project, "Shipping", proposal=key)
    project.mkdir(f"{MARKER}/{MARKER} old", proposal=key)
    project.drop_changes(key, [_propose(project, "Dropped", proposal=key).lesson_id])
    project.rename_proposal(key, f"Rules for {MARKER}")
    project.comment(key, f"Ask {MARKER}.")
    project.close_proposal(key, reason=MARKER)
    project.reopen_proposal(key)
    cases = [NewCase(input=f"{word} {MARKER}", contains=[MARKER]) for word in ("refunds", "other")]
    project.remove_cases([project.add_cases(cases).cases[1].case_id])
    project.preview(key, MARKER)
    project.review(key)
    project.test(key, agent=lambda question: MARKER if question.lessons else "No idea.")
    project.run_trial(key, share=100)
    project.retrieve(MARKER, session=f"trial {MARKER}")
    project.stop_trial(key)
    project.apply(key)
    project.get_many([first.lesson_id])
    project.land(project.move(path=f"{MARKER}/{MARKER} old", to=f"{MARKER}/{MARKER} new"))
    project.move(path=f"{MARKER}/{MARKER} new", to=f"{MARKER}/{MARKER} newer")
    project.copy(lesson_ids=[first.lesson_id], to=f"Copy {MARKER}")
    ours = project.update(first.lesson_id, content=f"Ours, {MARKER}.")
    theirs = project.land(project.update(first.lesson_id, content=f"Theirs, {MARKER}."))
    project.resolve(ours.proposal_id, resolutions={first.lesson_id: {"content": MARKER}})
    project.revert(theirs)
    project.split([Rule(lesson_id=first.lesson_id, title=MARKER, when_to_use=MARKER)])
    project.merge(second.lesson_id, first.lesson_id)


def _import_and_sync(project):
    content = f"Thank {MARKER}."
    source = ImportedFrom(MARKER, f"{SLUG}.md", MARKER, content_hash(content))
    texts = {"title": MARKER, "content": content, "when_to_use": MARKER, "path": MARKER}
    project.land(project.import_lessons([ImportedLesson(**texts, imported_from=source)]))
    upload = Upload(lessons=[ImportedLesson(**texts | {"content": f"Abandoned by {MARKER}."})])
    project.client.call(endpoints.UPLOAD, upload, project=project.name)
    Path("files").mkdir()
    for mode in ("apply", "propose"):
        text = f"---\ntitle: {MARKER}\nwhen_to_use: Always\n---\n{mode} {MARKER}.\n"
        Path("files", f"{SLUG}.md").write_text(text, encoding="utf-8")
        branch = SLUG if mode == "propose" else None
        project.sync("files", path=f"{MARKER}/synced", source=MARKER, mode=mode, branch=branch)


def _send_spans(project):
    """The first becomes a step, and the second still waits for its parent."""
    call = [Part(kind="call", name=MARKER, text=MARKER, call_id=MARKER)]
    common = {"span_id": "1", "kind": "tool", "conversation": f"spans {MARKER}", "input": call}
    spans = [
        Span(run="a" * 32, is_root=True, **common),
        Span(run="b" * 32, parent_id="2", **common),
    ]
    project.client.call(
        endpoints.RECORD_SPANS, RecordSpans(spans=spans, ended=["a" * 32]), project=project.name
    )


def _learn(project):
    _send_spans(project)
    project.learning_mode("suggest")
    project.reflect()
    steps = [
        NewStep(kind="user", text=f"Write to {MARKER}"),
        NewStep(kind="tool", name=MARKER, text='{"to": "Zqxwv J\\u00ebkkpf"}', error=True),
        NewStep(kind="assistant", text=f"I wrote to {MARKER}.", output=MARKER),
    ]
    project.remove_trace(project.record_trace(steps, trace_id=f"gone {MARKER}").trace_id)
    trace = project.record_trace(steps, trace_id=SLUG, source=MARKER).trace_id
    project.annotate(trace, groundtruth=MARKER, step="3", feedback="up")
    project.draft_gap(project.gaps().gaps[0].gap_id, title=MARKER)
    project.teach(trace, "2", f"Greet {MARKER} first.")
    rules = [
        Suggestion(rule=f"{x} {MARKER}.", evidence=MARKER, steps=["2"]) for x in ("Ask", "Pay")
    ]
    captured = project.capture(trace, findings=TraceFindings(summary=MARKER, candidates=rules))
    project.decide("use", [captured.candidates[0].candidate_id])
    project.decide("dismiss", [captured.candidates[1].candidate_id])
    key = captured.candidates[0].candidate_id
    project.place_candidates(plans=[GivenPlan(candidate_id=key, action="add", reason=MARKER)])
    project.propose_candidates(path=MARKER)


def _deliver(project):
    for session, can_refuse in ((SLUG, True), (MARKER, False)):
        call = AgentCall(call_id=SLUG, request_id=SLUG, turn=SLUG, can_refuse=can_refuse)
        request = Retrieve(files=[f"{SLUG}/notes.txt"], session=session, call=call)
        project.client.call(endpoints.RETRIEVE, request, project=project.name)
    at = project.history().publications[0].published_at
    failure = ForwardedFailure(session=SLUG, call_id=SLUG, fingerprint="f0", covered=False, at=at)
    forward = Forward(follower_id="f0", batch=1, failures=[failure])
    project.client.call(endpoints.FORWARD, forward, project=project.name)


def _approve(project, approver):
    project.protect(MARKER, approvers=[f"Lead {MARKER}"])
    key = _propose(project, "Approved").proposal_id
    project.remove(lesson_ids=[project.ls(MARKER).lessons[0].lesson_id], proposal=key)
    admin = _use(project.client, approver)
    project.approve(key)
    _use(project.client, admin)
    project.run_trial(key, share=20)
    project.stop_trial(key)
    project.protect(MARKER, remove=True)


def _leave_work_open(project):
    """The first wording of a reworded proposal survives only in vectors and in free pages."""
    draft = _propose(project, "Draft")
    texts = {"title": "Clean", "content": "Clean.", "when_to_use": "Clean", "path": ""}
    project.update(draft.lesson_id, proposal=draft.proposal_id, **texts)


def _without_text(project):
    client = project.client
    client.fetch_model()
    client.derive_token()
    client.sign_in_link()
    client.create_project("company")
    project.extend_project("company")
    hook = project.add_webhook("http://127.0.0.1:9/hook", public_url="http://127.0.0.1")
    project.remove_webhook(hook.webhook_id)
    project.validate()
    project.prune(propose=True)
    project.archive_project()
