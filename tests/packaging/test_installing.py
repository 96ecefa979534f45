import tomllib
from pathlib import Path

from packaging.specifiers import SpecifierSet


def test_only_pythons_for_which_every_dependency_has_a_wheel_are_accepted():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]

    accepted = SpecifierSet(project["requires-python"]).filter(f"3.{n}.0" for n in range(9, 18))

    assert list(accepted) == ["3.11.0", "3.12.0", "3.13.0", "3.14.0"]
