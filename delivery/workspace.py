"""A new repository and an empty home, in which one assistant is run."""

import json
import os
import subprocess
import sys

from delivery.hosts import HOSTS
from delivery.model import Model
from delivery.terminal import run_until_quiet


class Workspace:
    def __init__(self, name, folder):
        self.name, self.host = name, HOSTS[name]
        self.home, self.repository = folder / "home", folder / "shop"
        self._requests_file = folder / "requests.jsonl"
        self._screen_file = folder / "screen.txt"
        self.environment = {"HOME": str(self.home)}
        self.home.mkdir()
        self.repository.mkdir()
        self.set_path(os.environ["PATH"])
        self.run("git", "init")
        self.run("sovara", "server", "config", "embedding_model", "none")

    def set_path(self, path):
        self.environment["PATH"] = path
        # Codex runs commands in a login shell, which resets PATH.
        (self.home / ".profile").write_text(f"export PATH='{path}'\n")

    def write(self, name, text):
        file = self.repository / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def run(self, *command):
        done = subprocess.run(
            command,
            cwd=self.repository,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def sovara(self, *arguments):
        return json.loads(self.run("sovara", *arguments))

    def propose(self, content, when_to_use, *flags):
        fields = ["--title", when_to_use, "--when-to-use", when_to_use, "--content", content]
        return self.sovara("lessons", "create", *fields, *flags)["proposal_id"]

    def converse(self, prompt, steps, second_turn=False, in_terminal=False):
        """Run the assistant. `steps` names each reply of the model, which is a list of calls."""
        with Model(self.host.stream, steps.values(), self._made_files) as model:
            self.environment |= self.host.configure(self.home, self.repository, model.url)
            if in_terminal:
                command = self.host.interactive(prompt, self.home, self.repository)
                screen = run_until_quiet(command, self.repository, self.environment, model)
                self._screen_file.write_bytes(screen)
            else:
                self.run(*self.host.command(prompt, resume=False))
            if second_turn:
                self.run(*self.host.command(prompt, resume=True))
            model.shutdown()
        with self._requests_file.open("a") as file:
            file.writelines(f"{request}\n" for request in model.requests)
        if model.turns:
            sys.exit(f"{self.name} stopped {len(model.turns)} steps before the script's end.")
        return Log(["prompt", *steps], model.requests, model.observed)

    def _made_files(self):
        return {file.stem for file in self.repository.rglob("*.made")}


class Log:
    """The request that followed each step, and the `.made` files that there were by then."""

    def __init__(self, steps, requests, made):
        self.last_request = requests[-1]
        self.extra_requests = len(requests) - len(steps)
        self._requests = dict(zip(steps, requests, strict=False))
        self.made_after = dict(zip(steps, made, strict=False))

    def first_with(self, text):
        return next((step for step, body in self._requests.items() if text in body), None)

    def most_times(self, text):
        return max(body.count(text) for body in [*self._requests.values(), self.last_request])

    def first_made(self, name):
        return next((step for step, made in self.made_after.items() if name in made), None)
