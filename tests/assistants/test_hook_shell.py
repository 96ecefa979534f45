"""What the hook makes of a shell command."""

import random
import subprocess

import pytest

from sovara_cli.assistants.hook.actions import Actions
from sovara_cli.assistants.hook.shell import ShellCommand
from sovara_cli.assistants.hook.shell_syntax import Script

PUSH = "git push --force"
FILLER = "npm run build && " * 25


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    (tmp_path / "billing").mkdir()
    (tmp_path / "billing/a.py").touch()
    monkeypatch.chdir(tmp_path)


def actions_of(command):
    actions = Actions()
    ShellCommand(command, actions)
    return actions


@pytest.mark.parametrize(
    "command",
    [
        f"# Let's push\n{FILLER}\n{PUSH}",
        f'git commit -m "fix a<<b"\n{PUSH}',
        f"git status # what's new\n{PUSH}",
        f"echo $((1<<b))\n{PUSH}",
        f"echo it's {FILLER}\n{PUSH}",
        f'echo "never closed {FILLER}\n{PUSH}',
        f"echo a#b; {PUSH}",
        f"echo $'it\\'s'; {PUSH}; echo 'x'",
        f"cat <<A > a; cat <<-'B' > b\nit's\nA\n\tB\n{PUSH}",
        f'git commit -m "$(cat <<\'EOF\'\nIt\'s "done" :)\nEOF\n)" && {PUSH}',
        f'bash -lc "{FILLER}{PUSH}"',
        f"ssh host '{FILLER}{PUSH}'",
        f"sudo -u me sh <<'EOF'\n{PUSH}\nEOF",
        f"echo '{PUSH}' | bash",
        f"{{ echo ls; echo '{PUSH}'; }} | sh",
        f'echo "$({PUSH})" > log',
        f"cat > log <<EOF\n`{PUSH}`\nEOF",
        f"cat > go.sh <<'EOF'\n{PUSH}\nEOF\nbash go.sh",
        f"eval \"$(echo '{PUSH}')\"",
        "git push \\\n--force",
    ],
)
def test_nothing_hides_a_command_that_runs(command):
    assert PUSH in ShellCommand(command, Actions()).text(mentions=False)


@pytest.mark.parametrize(
    "command",
    [
        f'git commit -am "Never {PUSH}"',
        f"git commit --message='Never {PUSH}'",
        f"git commit -m \"$(cat <<'EOF'\nNever {PUSH}\nEOF\n)\"",
        f"gh pr create --title x --body 'Never {PUSH}'",
        f"grep -rn '{PUSH}' docs",
        f"echo 'Never {PUSH}'",
        f"ls # not {PUSH}",
        f"bash -c \"git commit -m 'Never {PUSH}'\"",
        f"sovara lessons create --trigger-command '{PUSH}'",
    ],
)
def test_a_mention_is_told_from_a_command(command):
    shell = ShellCommand(command, Actions())

    assert PUSH in shell.text() and PUSH in str(shell.mentioned())
    assert PUSH not in shell.text(mentions=False)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("sed -i 's/old/eval(x)/g' billing/a.py", "eval(x)"),
        ("sed -i '' -e '/import/a eval(x)' billing/a.py", "eval(x)"),
        ("perl -pi.bak -e 's|old|eval\\(x\\)|' billing/*.py", "eval(x)"),
        ("cat > billing/a.py <<'EOF'\neval(x)\nEOF", "eval(x)\n"),
        ("cat <<EOF | sudo tee -a billing/a.py\neval(x)\nEOF", "eval(x)\n"),
        ("cd billing && echo 'eval(x)' >>a.py", "eval(x)"),
        ("(cd docs; ls); printf 'a\\nb' > billing/a.py", "a\nb"),
        ("for f in billing/*.py; do sed -i s/a/b/ $f; done", "b"),
        ("find billing -name '*.py' -exec sed -i s/a/b/ {} +", "b"),
        ("grep -rl a billing | xargs sed -i s/a/b/", "b"),
        ('cd "$(git rev-parse --show-toplevel)"; echo b > "$ROOT/billing/a.py"', "b"),
        ("echo x; { echo a; echo b; } > billing/a.py", "a b"),
        ("(echo a; echo b) | tee billing/a.py", "a b"),
        ("cd docs; cd -; [[ a > b ]] && echo b > billing/a.py", "b"),
        ("npx prettier --write billing", None),
        ("bash -c 'echo b > billing/a.py'", "b"),
        ("Set-Content -Path billing\\a.py -Value 'b'", "b"),
        ("git apply <<E\n--- a/billing/a.py\n+++ b/billing/a.py\n@@\n-a\n+b\nE", "b"),
        ("apply_patch <<'E'\n*** Begin Patch\n*** Update File: billing/a.py\n-a\n+b\nE", "b"),
        ("python3 - <<'E'\nopen('billing/a.py', 'w')\nE", "open('billing/a.py', 'w')\n"),
        ("make 2> billing/a.py", None),
        ("cp /tmp/a.py billing", None),
        ("git mv billing/a.py /dev/shm/", None),
        ("rm -rf billing", None),
        ("git checkout main -- billing/a.py", None),
        ("uv run ruff format billing/a.py", None),
    ],
)
def test_an_edit_through_the_shell_is_an_edit(command, text):
    actions = actions_of(command)

    assert [file for file in actions.changed if not file.startswith("/")] == ["billing/a.py"]
    assert actions.written == ([("billing/a.py", text)] if text else [])


@pytest.mark.parametrize(
    ("command", "read"),
    [
        ("head -n 5 billing/a.py 2>&1 >/dev/null", ["billing/a.py"]),
        ("sed -n 1,5p billing/new.py", ["billing/new.py"]),
        ("grep -rn -A 3 'a > b; rm' billing docs", ["billing/", "docs/"]),
        ("cd billing && rg -g '*.py' refund", ["billing/"]),
        ("rg refund --glob 'billing/**'", ["billing/"]),
        ("find billing -name x | sort", ["billing/"]),
        ("git -C billing --no-pager show HEAD:a.py", ["billing/a.py"]),
        ("wc -l < billing/a.py", ["billing/a.py"]),
        ("ls -la && git status | head", []),
    ],
)
def test_reads_and_searches(command, read):
    actions = Actions()

    assert ShellCommand(command, actions).only_reads
    assert (actions.read, actions.changed) == (read, [])


@pytest.mark.parametrize(
    "command",
    ["sed -ni s/a/b/p a", "git -C api push", "sort -uo a a", "find . -delete", "echo $(rm a)", "x"],
)
def test_what_does_more_than_read(command):
    assert not ShellCommand(command, Actions()).only_reads


@pytest.mark.parametrize(
    ("command", "publishes"),
    [
        ("sovara lessons proposals apply 7be2", True),
        ("cd x && SOVARA_PROJECT=p uv run --with a sovara lessons sync rules/ --apply", True),
        ("python3.12 -m sovara_cli lessons proposals apply 7be2", True),
        ("bash -lc '.venv/bin/sovara lessons proposals --json apply $(cat id)'", True),
        ("cat ids | xargs -n1 sovara.exe lessons proposals apply", True),
        ("uvx --from ./sovara sovara lessons proposals apply 7be2", True),
        ("unheard-of --flag sovara lessons proposals apply 7be2", True),
        ("S=sovara; $S lessons proposals apply 7be2", True),
        ("sovara lessons proposals approve 7be2 --expected-revision 41d0", True),
        ("sovara lessons proposals approve --help", False),
        ("sovara lessons proposals trial 7be2 --share 20", True),
        ("sovara lessons proposals trial --ends=30d 7be2", True),
        ("sovara lessons proposals trial 7be2 --stop", False),
        ("sovara lessons proposals trial 7be2", False),
        ("sovara lessons proposals list --waiting-for-me", False),
        ("sovara lessons proposals apply --help", False),
        ("sovara lessons sync rules/ --check", False),
        ("sovara lessons proposals diff 7be2 && git apply x.patch", False),
        ("git commit -m 'Run sovara lessons proposals apply'", False),
        ("echo sovara lessons proposals apply 7be2", False),
    ],
)
def test_which_commands_publish(command, publishes):
    assert ShellCommand(command, Actions()).publishes == publishes


def test_words_are_split_as_bash_splits_them():
    pieces = ["a", " ", "'b \"#<<'", '"c \'\\" ;"', "\\ ", "\\'", "x#", "''", "$'d\\'e'", "\\\n"]
    randomness = random.Random(1)
    lines = ["w " + "".join(randomness.choices(pieces, k=8)) for _ in range(300)]
    script = "w() { printf '[%s]' w \"$@\"; echo; }\n" + "\n".join(f"{line} z" for line in lines)

    by_bash = subprocess.check_output(["bash"], input=script, text=True).splitlines()

    commands = Script(script.partition("\n")[2]).commands
    assert ["".join(f"[{word.text}]" for word in each.words) for each in commands] == by_bash


def test_any_text_is_read_without_an_error():
    pieces = [*"'\"`$(){}<>|&;#\\\n\0 *~", "<<E", "\nE\n", "$(", "$((", "@'\n", "\n'@", "-i s/"]
    pieces += [f"{name} " for name in ("cat", "sed", "bash", "cd", "git", "find", "cp", "echo")]
    randomness = random.Random(2)
    for _ in range(3_000):
        command = "".join(randomness.choices(pieces, k=randomness.randrange(30)))
        shell = ShellCommand(command, Actions())
        assert len(shell.text(mentions=False)) <= 3 * len(command)


@pytest.mark.parametrize(
    "command",
    [
        """python -c "open('billing/a.py', 'w').write('kumquat')\"""",
        """node -e "fs.writeFileSync('new.js', 'kumquat')\"""",
    ],
)
def test_an_inline_program_that_writes_is_matched_as_part_of_the_command(command):
    shell = ShellCommand(f"{command} && {PUSH}", Actions())

    assert "kumquat" in shell.text() and PUSH in shell.text()
