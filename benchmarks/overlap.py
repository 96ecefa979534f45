"""How well review finds duplicates and contradictions, and what its checks cost."""

from pathlib import Path

from benchmarks.corpora import Writer
from benchmarks.harness import default_server, medians, milliseconds, server_with_lessons
from benchmarks.sets import read_lines, read_sets
from sovara_wire.edits import ImportedLesson
from tests.support.corpus import Project
from tests.support.servers import Server

_PAIRS = Path(__file__).parent / "pairs"
_LABELS = {"near_duplicate": "same", "contradiction": "contradicts"}
_DISTINCT_SET = "clippy-errors"
# Fewer pairs than a review shows of one kind, so that its cap hides no false alarm.
_BATCH = 10


def run(report, folder, options):
    pairs = read_lines(_PAIRS / "held-out.jsonl")
    _report_what_was_seen(report, pairs)
    with default_server(folder) as server, server.client() as client:
        judged = [(pair, _judge(client, pair)) for pair in pairs]
        precision, recall = _scores(judged)
        report.bar("held-out precision", precision, at_least=0.8, detail=f"{len(pairs)} pairs")
        report.bar("held-out recall", recall, at_least=0.8)
        _note(report, "held out", judged)
        for file in sorted(_PAIRS.glob("tuning-*.jsonl")):
            _note(report, file.stem, [(pair, _judge(client, pair)) for pair in read_lines(file)])
        report.bar("held-out recall in one project", _recall_together(client, pairs), at_least=0.8)
        false_alarms(report, client, options)
    with Server(folder) as server, server.client() as client:
        _note(report, "keywords alone", [(pair, _judge(client, pair)) for pair in pairs])


def _report_what_was_seen(report, held_out):
    def texts(pairs):
        return {pair[side]["content"].casefold() for pair in pairs for side in ("first", "second")}

    for file in sorted(_PAIRS.glob("tuning-*.jsonl")):
        shared = len(texts(held_out) & texts(read_lines(file)))
        detail = f"of {len(texts(held_out))}"
        report.bar(f"held-out lessons that are in {file.stem}", shared, at_most=0, detail=detail)


def false_alarms(report, client, options):
    if options.sets is None:
        report.note("false alarms skipped: pass --sets DIR")
        return
    lessons = read_sets(options.sets)[_DISTINCT_SET].lessons
    project, flagged = Project.new(client), set()
    for start in range(0, len(lessons), _BATCH):
        saved = _propose(project, lessons[start : start + _BATCH])
        flagged.update(key for found in _overlaps(project, saved) for key in found.lesson_ids)
        project.land(saved)
    detail = f"{len(flagged)} of {len(lessons)} are in a reported pair"
    share = len(flagged) / len(lessons)
    report.bar(f"{_DISTINCT_SET}: false alarms", share, at_most=0.05, detail=detail)


def speed(report, folder, options):
    writer = Writer(seed=6)

    def without_triggers(count):
        """Triggers would spare a lesson the search by its `when_to_use`."""
        texts = ("title", "when_to_use", "content")
        return [{key: lesson[key] for key in texts} for lesson in writer.lessons(count)]

    with server_with_lessons(folder, 10_000, options) as server, server.client() as client:
        project = Project(client, "bench")
        waiting = [_propose(project, without_triggers(10)) for _ in range(12)]
        empty = project.create_proposal()
        full, bare = medians(
            lambda: _overlaps(project, waiting.pop()), lambda: _overlaps(project, empty), rounds=9
        )
    detail = f"{full:.0f} ms against {bare:.0f} ms for an empty proposal"
    report.bar("ms to check 10 lessons against 10,000", full - bare, at_most=150, detail=detail)

    def review_import(client, size):
        project = Project.new(client)
        saved = _propose(project, without_triggers(size))
        return milliseconds(lambda: _overlaps(project, saved))

    with Server(folder) as server, server.client() as client:
        small, large = (review_import(client, size) for size in (2_500, 10_000))
    detail = f"{large / 1000:.1f} s against {small / 1000:.1f} s, on keywords alone"
    report.bar("review of 10,000 lessons over 2,500", large / small, at_most=5, detail=detail)


def _propose(project, lessons):
    return project.import_lessons([ImportedLesson(**fields) for fields in lessons])


def _overlaps(project, saved):
    findings = project.review(saved.proposal_id, model=False).findings
    return [finding for finding in findings if finding.code in _LABELS]


def _judge(client, pair):
    """One side is published and the other proposed, in a project of their own."""
    project = Project.new(client)
    project.publish_all([_lesson(pair["first"])])
    found = _overlaps(project, project.create(**_lesson(pair["second"])))
    return _LABELS[found[0].code] if found else "distinct"


def _recall_together(client, pairs):
    """Each overlap is proposed against a project that holds every other lesson of the set."""
    overlapping = [pair for pair in pairs if pair["label"] != "distinct"]
    sides = [pair["first"] for pair in pairs]
    sides += [pair["second"] for pair in pairs if pair not in overlapping]
    project, found = Project.new(client), 0
    project.publish_all({side["content"]: _lesson(side) for side in sides}.values())
    for pair in overlapping:
        saved = project.create(**_lesson(pair["second"]))
        shown = [finding.pair[1].content for finding in _overlaps(project, saved)]
        found += pair["first"]["content"] in shown
        project.close_proposal(saved.proposal_id)
    return found / len(overlapping)


def _lesson(side):
    return {"title": side["when_to_use"], **side}


def _scores(judged):
    flagged = [pair["label"] != "distinct" for pair, said in judged if said != "distinct"]
    overlapping = sum(pair["label"] != "distinct" for pair, _ in judged)
    return sum(flagged) / max(len(flagged), 1), sum(flagged) / overlapping


def _note(report, name, judged):
    precision, recall = _scores(judged)
    kinds = [
        said == pair["label"] for pair, said in judged if "distinct" not in (said, pair["label"])
    ]
    alarms = sum(pair["label"] == "distinct" != said for pair, said in judged)
    report.note(
        f"{name}: precision {precision:.3f}, recall {recall:.3f}; "
        f"{sum(kinds)} of {len(kinds)} found are of the right kind; {alarms} false alarms"
    )
