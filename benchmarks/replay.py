"""Whether the rule that matters reaches an assistant in time, beside the rule files alone.

A replay is a folder with two files. Each line of rules.jsonl is a rule file, {"path", "text"}, or
a link, {"path", "link"}. Each line of tasks.jsonl has a `commit` that names it, a `prompt`, the
`actions` that an assistant takes ({"tool": "read" | "edit" | "write", "path", "text"} or
{"tool": "bash", "command"}), and `needs`: a `quote` from a rule `file`, with the index of the
action that it must come `before`.

forbidden.jsonl is model-labelled, and was fixed before any result was seen. It lists each action
that holds a command or a construct which one of its task's needs names and forbids. Omissions and
matters of design are left out. `or_line` is another line of that file which forbids the same.

For each replay, the folder of tightened rules holds the JSON files that a model gave to `sovara
lessons split`, which go into one proposal in the order of their names. Every import makes new IDs,
so it also holds listing.json: what `sovara lessons rules --json` printed before the model began.
"""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks import replay_measures as measures
from benchmarks.harness import SOVARA
from benchmarks.replay_hosts import Claude, Gemini
from tests.support.servers import clean_environment

HOSTS = [Claude, Gemini]
_LISTING = "listing.json"


def run(report, folder, options):
    if options.replays is None:
        report.note("skipped: pass --replays DIR")
        return
    labels = _read_lines(Path(__file__).with_name("forbidden.jsonl"))
    sources = sorted(file.parent for file in options.replays.glob("*/tasks.jsonl"))
    if not sources:
        raise SystemExit(f"No folder in {options.replays} holds a tasks.jsonl.")
    for source in sources:
        replay = Replay(source, folder / source.name)
        baseline = replay.play(Claude, hooks=False)
        for host in HOSTS:
            alone = replay.play(host, hooks=False)
            report.note(
                f"{replay.name}, {host.label}, the files alone: "
                f"{len(replay.needs) - len(replay.late(alone))} of {len(replay.needs)} needs "
                f"in time, {median(map(measures.tokens, alone)):,.0f} tokens in the median task"
            )
        with replay.onboarded():
            for host in HOSTS:
                report_imported(report, replay, host)
            if options.tightened is None:
                continue
            replay.tighten(options.tightened.resolve() / source.name)
            for host in HOSTS:
                report_tightened(report, replay, host, baseline, labels)
    if options.tightened is None:
        report.note("the tightened rules are skipped: pass --tightened DIR")


def report_imported(report, replay, host):
    name, played = f"{replay.name}, {host.label}, imported", replay.play(host)
    reached = [place for place, need, task in replay.needs if measures.is_within_reach(need, task)]
    late = [place for place in replay.late(played) if place in reached]
    report.bar(
        f"{name}: needs in time, within their file's reach",
        1 - len(late) / len(reached),
        at_least=1,
        detail=_tally(late, len(reached)),
    )
    _report_repeats(report, name, replay, played)
    report.note(
        f"{median(map(measures.tokens, played)):,.0f} tokens and "
        f"{median(map(measures.pauses, played)):g} pauses in the median task"
    )


def report_tightened(report, replay, host, baseline, labels):
    name, played = f"{replay.name}, {host.label}, tightened", replay.play(host)
    late = replay.late(played)
    report.bar(
        f"{name}: needs in time",
        1 - len(late) / len(replay.needs),
        at_least=0.9,
        detail=_tally(late, len(replay.needs)),
    )
    _report_repeats(report, name, replay, played)

    # Gemini CLI loads none of these files, so both are held to what Claude Code loads.
    ours, files = median(map(measures.tokens, played)), median(map(measures.tokens, baseline))
    detail = f"{ours:,.0f} against {files:,.0f}"
    report.bar(f"{name}: median tokens, over the files'", ours / files, at_most=0.5, detail=detail)

    forbidden = {
        f"{task['commit']}:{label['action']}": measures.is_paused_by_its_rule(
            label, task, replay.files, shown
        )
        for task, shown in zip(replay.tasks, played, strict=True)
        for label in labels
        if label["commit"] == task["commit"]
    }
    if forbidden:
        missed = [place for place, paused in forbidden.items() if not paused]
        report.bar(
            f"{name}: forbidden actions paused",
            1 - len(missed) / len(forbidden),
            at_least=0.8,
            detail=_tally(missed, len(forbidden)),
        )
    else:
        report.note(f"{name}: no action of these tasks is labelled as forbidden")

    pauses = [measures.pauses(shown) for shown in played]
    report.bar(f"{name}: median pauses", median(pauses), at_most=2, detail=f"most {max(pauses)}")


def _report_repeats(report, name, replay, played):
    lines = [line for shown in played for line in measures.lines_given_twice(replay.files, shown)]
    detail = f"such as: {lines[0][:60]}" if lines else ""
    report.bar(f"{name}: lines of rules given twice", len(lines), at_most=0, detail=detail)


def _tally(missed, total):
    """It names tasks and actions by number, so that whoever improves the skill stays blind."""
    return f"{total - len(missed)} of {total}" + (f"; not {' '.join(missed)}" if missed else "")


class Replay:
    """A new git repository that holds a replay's rule files, with its own home and server."""

    def __init__(self, source, folder):
        self.name, self.root = source.name, folder / source.name
        self.tasks = _read_lines(source / "tasks.jsonl")
        self.needs = [
            (_place(task, need), need, task) for task in self.tasks for need in task["needs"]
        ]
        rules = _read_lines(source / "rules.jsonl")
        self.files = {rule["path"]: rule["text"] for rule in rules if "text" in rule}
        self.environment = clean_environment(
            HOME=folder / "home",
            SOVARA_HOME=folder / "home/sovara",
            PATH=f"{Path(SOVARA).parent}{os.pathsep}{os.environ['PATH']}",
        )
        (folder / "home").mkdir(parents=True)
        self._create(rules)

    def _create(self, rules):
        actions = [action for task in self.tasks for action in task["actions"]]
        sources = [{"path": a["path"], "text": ""} for a in actions if a["tool"] == "read"]
        for entry in sources + rules:
            file = self.root / entry["path"]
            file.parent.mkdir(parents=True, exist_ok=True)
            if "link" in entry:
                file.symlink_to(entry["link"])
            else:
                file.write_text(entry["text"])
        self.command("git", "init", "--quiet")
        self._commit("Add the rule files")

    @contextmanager
    def onboarded(self):
        try:
            assistants = [word for host in HOSTS for word in ("--assistant", host.name)]
            self.command(SOVARA, "onboard", "--yes", *assistants)
            self._apply_open_proposals()
            self._commit("Set up sovara")
            yield
        finally:
            self.command(SOVARA, "server", "stop")

    def tighten(self, folder):
        files = sorted(file for file in folder.glob("*.json") if file.name != _LISTING)
        if not files or not (folder / _LISTING).exists():
            raise SystemExit(f"{folder} must hold {_LISTING} and the JSON files for `split`.")
        here = _ids_by_text(self.command(SOVARA, "lessons", "rules", "--json"))
        there = _ids_by_text((folder / _LISTING).read_text())
        if changed := sorted({file for file, *_ in there.keys() - here.keys()}):
            raise SystemExit(f"These are no longer imported as {_LISTING} has them: {changed}")
        new_ids = {old_id: here[text] for text, old_id in there.items()}

        created = self.command(SOVARA, "lessons", "proposals", "create")
        proposal = json.loads(created)["proposal_id"]
        for file in files:
            rules = json.loads(file.read_text())
            for rule in rules:
                found = [new for old, new in new_ids.items() if old.startswith(rule["lesson_id"])]
                if len(found) != 1:
                    raise SystemExit(f"{file}: {rule['lesson_id']} is not a lesson of {_LISTING}.")
                rule["lesson_id"] = found[0]
            self.command(SOVARA, "lessons", "split", "-", "--proposal", proposal, given=rules)
        self._apply_open_proposals()
        self.command(SOVARA, "lessons", "move-out")

    def play(self, host, hooks=True):
        environment = self.environment if hooks else None
        return [host(self.root, environment).play(task) for task in self.tasks]

    def late(self, played):
        return [
            _place(task, need)
            for task, shown in zip(self.tasks, played, strict=True)
            for need in task["needs"]
            if not measures.is_in_time(need, shown)
        ]

    def command(self, *words, given=None):
        done = subprocess.run(
            words,
            cwd=self.root,
            env=self.environment,
            input=json.dumps(given) if given else "",
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def _apply_open_proposals(self):
        listed = json.loads(self.command(SOVARA, "lessons", "proposals", "list"))
        for proposal in listed["proposals"]:
            self.command(SOVARA, "lessons", "proposals", "apply", proposal["proposal_id"])

    def _commit(self, message):
        self.command("git", "add", "--all")
        author = ["-c", "user.name=Replay", "-c", "user.email=replay@example.com"]
        self.command("git", *author, "commit", "--quiet", "--message", message)


def _ids_by_text(listing):
    return {
        (lesson["imported_from"]["file"], lesson["title"], lesson["content"]): lesson["lesson_id"]
        for lesson in json.loads(listing)["lessons"]
    }


def _place(task, need):
    return f"{task['commit']}#{task['needs'].index(need)}"


def _read_lines(file):
    return [json.loads(line) for line in file.read_text().split("\n") if line]
