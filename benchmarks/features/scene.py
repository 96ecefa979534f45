"""The project under test, and short ways to prepare what a feature needs."""

import json
import shutil
import subprocess
from functools import cached_property
from itertools import count

from benchmarks.harness import SOVARA
from sovara_wire.cases import NewCase
from tests.support.corpus import Project
from tests.support.servers import clean_environment

_RULE_FOLDERS = {"*.mdc": ".cursor/rules", "*.instructions.md": ".github/instructions"}


class Scene:
    def __init__(self, server, folder, inputs, rule_files):
        self.server, self.client, self.folder = server, server.client(), folder
        self.inputs, self.writer, self._rule_files = inputs, inputs.writer, rule_files
        self.project, self._numbers = Project(self.client, "bench"), count()
        self.environment = clean_environment(
            SOVARA_SERVER_URL=server.url,
            SOVARA_API_KEY=server.token,
            SOVARA_PROJECT="bench",
            SOVARA_HOME=folder / "home",
        )
        # A folder of ten lessons at every size, so that its job is the same.
        for _ in range(10):
            self.project.land(self.project.create(**self.writer.lesson() | {"path": "ten"}))
        self.ten = [lesson.lesson_id for lesson in self.project.ls("ten").lessons]
        self.project.add_cases([self.case() for _ in range(20)])
        self.project.learning_mode("suggest")

    def name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def file(self, text, suffix=""):
        file = self.folder / (self.name("file") + suffix)
        file.write_text(text)
        return file

    def proposal(self, **fields):
        return self.project.create(**self.writer.lesson() | fields).proposal_id

    def case(self):
        return NewCase(input=self.name(self.inputs.query() + " "), must_not_retrieve=self.ten[:1])

    def new_project(self):
        return Project.new(self.client)

    def run(self, arguments, *, stdin="", folder=None, environment=(), exit_codes=(0,)):
        """A variable that `environment` sets to None is left out."""
        variables = self.environment | dict(environment)
        done = subprocess.run(
            [SOVARA, *arguments],
            input=stdin,
            env={name: value for name, value in variables.items() if value is not None},
            cwd=folder or self.folder,
            capture_output=True,
            text=True,
        )
        if done.returncode not in exit_codes:
            raise RuntimeError(f"exit {done.returncode}: {done.stderr or done.stdout}")
        return done.stdout

    def new_repository(self):
        root = self.folder / self.name("repository")
        subprocess.run(["git", "init", "-q", root], check=True)
        rules = (f"- {self.writer.query()}." for _ in range(30))
        (root / "AGENTS.md").write_text("# Rules\n\n" + "\n".join(rules) + "\n")
        for pattern, place in _RULE_FOLDERS.items():
            (root / place).mkdir(parents=True)
            for file in self._rule_files.rglob(pattern) if self._rule_files else ():
                shutil.copy(file, root / place)
        return root

    @property
    def no_user_settings(self):
        """For commands that read the user's own assistants' settings."""
        return {"HOME": str(self.folder)}

    @cached_property
    def repository(self):
        """It is onboarded, and its rule files are published."""
        root = self.new_repository()
        onboard = ["onboard", "--assistant", "claude"]
        self.run(onboard, folder=root, environment=self.no_user_settings)
        imported = self.run(["lessons", "import", ".", "--path", "imported"], folder=root)
        self.project.apply(json.loads(imported)["proposal_id"])
        return root

    @cached_property
    def child(self):
        child = self.new_project()
        child.extend_project("bench")
        child.publish_all(self.writer.lessons(10))
        child.retrieve("warm up", timeout=600)
        return child

    @cached_property
    def approver_token(self):
        return self.client.create_token("approver", "publisher", project="bench", user="lead").token

    @cached_property
    def approver(self):
        return Project(self.server.client(self.approver_token), "bench")

    @cached_property
    def exporter(self):
        return self.server.http()
