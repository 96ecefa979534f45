"""Follows the README and each tutorial in a real shell, in a fresh home."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from sovara_cli.client import local_server
from sovara_wire.home import Home
from tests.support.servers import clean_environment, free_port
from tests.tutorials.pages import Command, File, Reader, steps

ROOT = Path(__file__).parents[2]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
END_OF_OUTPUT = "end of output, status"
PATIENCE_SECONDS = 180


class Shell:
    def __init__(self, process):
        self.process = process

    def type(self, line):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()

    def run(self, line):
        self.type(f"{{ {line}\n}} </dev/null; printf '\\n{END_OF_OUTPUT} %s\\n' $?")
        output = ""
        for printed in self.process.stdout:
            if printed.startswith(END_OF_OUTPUT):
                status = int(printed.split()[-1])
                return output + (f"[exit {status}]" if status else "")
            output += printed
        pytest.fail(f"The shell ended or hung at `{line}`, after printing: {output}")

    def serve(self, line, port):
        """Leaves a server running, and returns the first line that it prints."""
        self.type(f"exec {line}")
        first = self.process.stdout.readline()
        # A server would stall once its log had filled the pipe.
        threading.Thread(target=self.process.stdout.readlines, daemon=True).start()
        while self.process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        return first


@contextmanager
def open_shell(folder, environment):
    with subprocess.Popen(
        ["bash", "-o", "pipefail"],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        watchdog = threading.Timer(PATIENCE_SECONDS, os.killpg, (process.pid, signal.SIGKILL))
        watchdog.start()
        try:
            yield Shell(process)
        finally:
            process.terminate()
            process.wait()
            watchdog.cancel()


@pytest.fixture
def follow(tmp_path, model_folder):
    if not shutil.which("jq") and not os.environ.get("CI"):
        pytest.skip("jq is not installed")
    user = tmp_path / "you"
    user.mkdir()
    (user / ".gitconfig").write_text("[user]\nname = You\nemail = you@example.com\n")
    environment = clean_environment(
        HOME=user,
        # The model is the only thing that this home shares with the real one.
        HF_HOME=os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"),
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        # What a terminal gets.
        SOVARA_OUTPUT="text",
    )

    def follow_page(path, first="true"):
        port = free_port()
        page = path.read_text().replace("/home/you", str(user)).replace("8787", str(port))
        assert any(steps(page))
        reader = Reader()
        with ExitStack() as stack:
            shell = stack.enter_context(open_shell(user, environment))
            shell.run(first)
            for step in steps(page):
                if isinstance(step, File):
                    Path(shell.run("pwd").strip(), step.name).write_text(step.text)
                    continue
                line = reader.typed(step.line)
                if line.startswith("sovara server run"):
                    output = stack.enter_context(open_shell(user, environment)).serve(line, port)
                else:
                    output = shell.run(line)
                assert reader.recognises(step, output), (
                    f"$ {line}\n{output}\nBut {path.name} shows:\n{step.output}"
                )

    yield follow_page
    for folder in user.iterdir():
        if folder.is_dir() and Home(folder).running_server():
            local_server.stop(Home(folder))


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.stem)
def test_a_tutorial_goes_as_its_page_shows(page, follow):
    follow(page)


def test_the_readme_goes_as_it_shows(follow):
    follow(ROOT / "README.md", first="git init -q shop && cd shop")


@pytest.mark.parametrize(
    ("shown", "printed"),
    [
        ("Saved 2 lessons.", "Saved 3 lessons."),
        ("Saved.", "Saved. Something else went wrong."),
        ("", "A warning"),
        ("Saved ...", "Saved\n[exit 1]"),
        ("Failed\n[exit 6]", "Failed"),
        ("aaaa1111 is aaaa1111", "bbbb2222 is cccc3333"),
        ("First ... second", "second, First"),
    ],
)
def test_output_that_differs_from_the_page_is_noticed(shown, printed):
    assert not Reader().recognises(Command("sovara", shown), printed)
