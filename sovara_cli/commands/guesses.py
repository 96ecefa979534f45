"""What to say to someone who types a command or an option that sovara doesn't have.

A guess is only ever answered with a hint. Running it instead would make it a second name.
"""

from collections.abc import Iterator
from difflib import get_close_matches

import click

# The words of similar tools, and our commands for the same thing, likeliest first.
_OUR_COMMANDS = {
    "query search find recall": ["lessons retrieve"],
    "add new remember": ["lessons create", "lessons proposals create", "tokens create"],
    "create": ["lessons create", "cases add", "webhooks add"],
    "list topics": ["lessons ls"],
    "ls": ["lessons ls", "lessons proposals list", "projects list"],
    "show view cat": ["lessons get", "lessons proposals show", "probe"],
    "get": ["lessons get", "lessons proposals show"],
    "delete remove rm forget deprecate": ["lessons rm", "lessons proposals close", "tokens revoke"],
    "move": ["lessons mv"],
    "copy": ["lessons cp"],
    "untrigger": ["lessons update"],
    "log journal": ["lessons history", "lessons proposals timeline"],
    "merge publish commit": ["lessons proposals apply"],
    "undo rollback": ["lessons revert"],
    "pr prs branch": ["lessons proposals"],
    "push pull": ["lessons sync"],
    "lint check": ["lessons validate"],
    "import-md": ["lessons import"],
    "init setup install": ["onboard", "projects create"],
    "auth signin": ["login"],
    "rotate renew": ["tokens create"],
    "whoami": ["status"],
    "config": ["projects settings", "server config"],
    "serve start": ["server run"],
    "help": ["--help"],
    "version": ["--version"],
}
OUR_COMMANDS = {word: ours for words, ours in _OUR_COMMANDS.items() for word in words.split()}
OUR_OPTIONS = {
    "--apply": "--propose",
    "--dry-run": "--check",
    "--project": "--project-id",
    "--topic": "--path",
    "--lesson": "--ids",
    "--ids": "--lesson",
    "--rule": "--content",
    "--command": "--cmd",
    "--top": "--limit",
    "--top-k": "--limit",
    "-n": "--limit",
    "--format": "--json",
    "--output": "--json",
}
_MOST_NAMED = 3
_LEAST_LIKENESS = 0.7

Words = tuple[str, ...]


def command_hint(context: click.Context, typed: list[str]) -> str | None:
    """`typed` begins with the word that the context's group doesn't know."""
    tree = dict(_commands(context.find_root().command))
    found = _meant(tree, _place(context), typed[0])
    for word in typed[1:]:
        is_group = bool(found) and isinstance(tree.get(found[0]), click.Group)
        inside = _meant(tree, found[0], word) if is_group and not word.startswith("-") else []
        if not inside:
            break
        found = inside
    named = " or ".join(_quoted(words) for words in found[:_MOST_NAMED])
    return f"Did you mean {named}?" if named else None


def option_hint(context: click.Context, typed: str) -> str | None:
    place, ours = _place(context), OUR_OPTIONS.get(typed, typed)
    has_ours = any(ours in option.opts for option in context.command.params)
    if typed == "--apply" and place[:1] == ("lessons",):
        first = _quoted((*place, ours)) + " saves a proposal" if has_ours else "Edits are proposed"
        return f"{first}, and `sovara lessons proposals apply` publishes the change."
    if has_ours:
        return f"Did you mean {_quoted((*place, ours))}?"
    if typed == "--dry-run" and place[:1] == ("lessons",):
        return "Edits are proposed, and `sovara lessons proposals diff` shows what they change."
    if ours == "--project-id" and isinstance(context.command, click.Group):
        return "Put --project-id after the command, as in `sovara lessons ls --project-id NAME`."
    return None


def _meant(tree: dict[Words, click.Command], place: Words, typed: str) -> list[Words]:
    """Commands for that word: those of the group at `place` if it has any, or else any."""
    word, own = typed.lower(), [words[-1] for words in tree if words[:-1] == place]
    known = [*OUR_COMMANDS, *(words[-1] for words in tree)]
    if word not in known:
        alike = get_close_matches(word, own, 1, _LEAST_LIKENESS)
        alike = alike or get_close_matches(word, known, 1, _LEAST_LIKENESS)
        if not alike:
            return []
        word = alike[0]
    found = [words for words in tree if words[-1] == word]
    if word in own:
        return [(*place, word)]
    listed = [tuple(ours.split()) for ours in OUR_COMMANDS.get(word, [])]
    # Groups share their verbs: if `delete` means `lessons rm`, it also means `traces rm`.
    same_verb = [(*place, words[-1]) for words in listed if place and words[-1] in own]
    nearby = [words for words in (*listed, *found) if words[:-1] == place]
    return list(dict.fromkeys(nearby or same_verb or [*listed, *sorted(found, key=len)]))


def _commands(group: click.Command, above: Words = ()) -> Iterator[tuple[Words, click.Command]]:
    if isinstance(group, click.Group):
        context = click.Context(group)
        for name in group.list_commands(context):
            if command := group.get_command(context, name):
                yield (*above, name), command
                yield from _commands(command, (*above, name))


def _place(context: click.Context) -> Words:
    return (*_place(context.parent), context.info_name or "") if context.parent else ()


def _quoted(words: Words) -> str:
    return f"`sovara {' '.join(words)}`"
