"""Proposals, with their cases, approvals and trials."""

from benchmarks.features.registry import PROJECT_PAGE, Calls, feature, plain_feature
from sovara_wire import codec

_PAGE = PROJECT_PAGE + "/proposals/{proposal}"


def on_proposal(action, method=None, *, mcp=None, page=None):
    @feature(f"lessons proposals {action}", page=page)
    def _(s):
        key = s.proposal()
        return Calls(
            lambda: getattr(s.project, method or action)(key),
            [key],
            mcp and (mcp, {"proposal": key}),
            page={"proposal": key},
        )


plain_feature("lessons proposals list", "proposals", page=PROJECT_PAGE)
plain_feature("lessons proposals create", "create_proposal")
on_proposal("show", "proposal")
on_proposal("diff", mcp="show_diff", page=_PAGE)
on_proposal("timeline")
on_proposal("review", mcp="review_proposal")
on_proposal("test")
on_proposal("apply")
on_proposal("close", "close_proposal")


@feature("lessons proposals reopen")
def _(s):
    key = s.project.close_proposal(s.proposal()).proposal_id
    return Calls(lambda: s.project.reopen_proposal(key), [key])


@feature("lessons proposals rename")
def _(s):
    key = s.proposal()
    return Calls(lambda: s.project.rename_proposal(key, "New"), [key, "--title", "New"])


@feature("lessons proposals comment")
def _(s):
    key, text = s.proposal(), s.writer.query()
    return Calls(lambda: s.project.comment(key, text), [key, "--body", text])


@feature("lessons proposals preview")
def _(s):
    key, text = s.proposal(), s.inputs.query()
    mcp = "preview_proposal", {"proposal": key, "text": text}
    return Calls(lambda: s.project.preview(key, text), [key, "--", text], mcp)


@feature("lessons proposals drop")
def _(s):
    key = s.proposal()
    saved = s.project.create(**s.writer.lesson(), proposal=key)
    mcp = {"proposal": key, "lesson_ids": [saved.lesson_id], "expected_revision": saved.revision_id}
    return Calls(
        lambda: s.project.drop_changes(key, [saved.lesson_id]),
        [key, "--lesson", saved.lesson_id],
        ("drop_changes", mcp),
    )


def _conflicting(s):
    key = s.project.update(s.ten[4], content=s.name("Ours ")).proposal_id
    s.project.land(s.project.update(s.ten[4], content=s.name("Theirs ")))
    return key


@feature("lessons proposals conflicts", page=_PAGE)
def _(s):
    key = _conflicting(s)
    return Calls(lambda: s.project.conflicts(key), [key], page={"proposal": key})


@feature("lessons proposals resolve")
def _(s):
    key = _conflicting(s)
    return Calls(lambda: s.project.resolve(key, take="proposal"), [key, "--take", "proposal"])


@feature("lessons proposals rebase")
def _(s):
    key = s.proposal()
    s.project.apply(s.proposal())
    return Calls(lambda: s.project.resolve(key), [key])


def _protect(s):
    """Returns what lifts the protection again."""
    assert s.approver_token
    s.project.protect("guarded", approvers=["lead"])
    return lambda: s.project.protect("guarded", remove=True)


@feature("lessons proposals approve")
def _(s):
    lift, key = _protect(s), s.proposal(path="guarded")
    return Calls(
        lambda: s.approver.approve(key),
        [key],
        environment={"SOVARA_API_KEY": s.approver_token},
        undo=lift,
    )


@feature("lessons proposals apply", "once approved")
def _(s):
    lift, key = _protect(s), s.proposal(path="guarded")
    s.approver.approve(key)
    return Calls(lambda: s.project.apply(key), [key], undo=lift)


@feature("lessons proposals list", "waiting for me", page=PROJECT_PAGE)
def _(s):
    lift = _protect(s)
    s.proposal(path="guarded")
    return Calls(
        lambda: s.approver.proposals(waiting_for_me=True),
        ["--waiting-for-me"],
        environment={"SOVARA_API_KEY": s.approver_token},
        undo=lift,
    )


@feature("lessons proposals trial", "starting one")
def _(s):
    key = s.proposal()
    return Calls(
        lambda: s.project.run_trial(key, share=50),
        [key, "--share", "50"],
        undo=lambda: s.project.stop_trial(key),
    )


def _running_trial(s):
    key = s.proposal()
    s.project.run_trial(key, share=50)
    for _ in range(4):
        s.project.retrieve(s.writer.query(), session=s.name("s"))
    return key


@feature("lessons proposals trial", "its result", page=_PAGE)
def _(s):
    key = _running_trial(s)
    return Calls(
        lambda: s.project.trial_result(key),
        [key],
        page={"proposal": key},
        undo=lambda: s.project.stop_trial(key),
    )


@feature("lessons retrieve", "during a trial")
def _(s):
    key, text, session = _running_trial(s), s.inputs.query(), s.name("s")
    return Calls(
        lambda: s.project.retrieve(text, session=session),
        ["--session", session, "--", text],
        undo=lambda: s.project.stop_trial(key),
    )


plain_feature("cases list", "cases")


@feature("cases add")
def _(s):
    case = s.case()
    arguments = [f"--input={case.input}", "--must-not-retrieve", s.ten[0]]
    return Calls(lambda: s.project.add_cases([case]), arguments)


@feature("cases import", "ten cases")
def _(s):
    cases = [s.case() for _ in range(10)]
    file = s.file("\n".join(codec.encode(case).decode() for case in cases), ".jsonl")
    return Calls(lambda: s.project.add_cases(cases), [file])


@feature("cases rm")
def _(s):
    s.project.add_cases([s.case()])
    key = s.project.cases().cases[0].case_id
    return Calls(lambda: s.project.remove_cases([key]), [key])
