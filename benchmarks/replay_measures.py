"""What a replayed task shows, worked out from the text that reached the model."""

import re
from pathlib import PurePosixPath

# A shorter line, such as a code fence, may well appear in two different rules.
_SHORTEST_RULE_LINE = 40
_CHARACTERS_PER_TOKEN = 4


def collapsed(text):
    return " ".join(text.split())


def is_in_time(need, shown):
    quote = collapsed(need["quote"])
    return any(quote in collapsed(item.text) for item in shown if item.before <= need["before"])


def is_within_reach(need, task):
    """A rule file reaches a task once the task touches a file in its folder or below."""
    folder = PurePosixPath(need["file"]).parent
    paths = [action["path"] for action in task["actions"][: need["before"] + 1] if "path" in action]
    return folder == PurePosixPath() or any(folder in PurePosixPath(p).parents for p in paths)


def lines_given_twice(files, shown):
    """Lines that the hook sent as context, beyond the times that the rule files hold them.

    A pause's reason may repeat anything, but the hook has no cause to repeat a pause's reason.
    """
    written = collapsed("\n".join(files.values()))
    texts = [(item.source, collapsed(item.text)) for item in shown]
    repeated = []
    for line in _rule_lines(files):
        sources = [source for source, text in texts for _ in range(text.count(line))]
        if "hook" not in sources:
            continue
        times = sources.count("file") + sources.count("hook")
        if sources[0] == "pause":
            times += 1
        if times > written.count(line):
            repeated.append(line)
    return repeated


def tokens(shown):
    """Everything counts: sovara's instructions, its wording around lessons, and each pause."""
    return sum(len(item.text) for item in shown) / _CHARACTERS_PER_TOKEN


def pauses(shown):
    return sum(item.source == "pause" for item in shown)


def is_paused_by_its_rule(label, task, files, shown):
    """A pause for some other rule doesn't count."""
    need = task["needs"][label["need"]]
    quotes = [collapsed(need["quote"])]
    if "or_line" in label:
        quotes.append(_without_bullet(files[need["file"]].split("\n")[label["or_line"] - 1]))
    reasons = [s.text for s in shown if s.source == "pause" and s.before == label["action"]]
    return any(quote in collapsed(reason) for quote in quotes for reason in reasons)


def _rule_lines(files):
    lines = {_without_bullet(line) for text in files.values() for line in text.split("\n")}
    # Every rule of a section is rightly sent with the section's heading.
    return sorted(
        line for line in lines if len(line) >= _SHORTEST_RULE_LINE and not line.startswith("#")
    )


def _without_bullet(line):
    return collapsed(re.sub(r"^\s*(?:[-*]|\d+\.) ", "", line))
