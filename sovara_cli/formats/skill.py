"""One Agent Skill that holds every lesson. An assistant loads it when its description fits."""

from collections.abc import Sequence

from sovara_cli.formats.shared import front_matter, rule_files
from sovara_cli.formats.shared.format import (
    Format,
    NotCarried,
    OneFile,
)
from sovara_cli.formats.shared.not_carried import parts_not_carried
from sovara_wire.lessons import Lesson
from sovara_wire.short_text import cut, one_line

# A skill's name must be that of its folder.
_NAME = "team-lessons"
_LONGEST_DESCRIPTION = 1_024
_PURPOSE = "This team's reviewed lessons. Read them before a task that touches on: "
# Claude refuses a description that holds a tag.
_NO_TAGS = str.maketrans("<>", "‹›")


def render(lessons: Sequence[Lesson], not_carried: NotCarried) -> str:
    sections = []
    for lesson in lessons:
        title, text = rule_files.as_section(lesson)
        when_to_use = one_line(lesson.when_to_use)
        not_carried.update(parts_not_carried(lesson, title=title, when_to_use=when_to_use))
        sections.append(f"{text}\nWhen to use: {when_to_use}\n")
    titles = dict.fromkeys(one_line(lesson.title) for lesson in lessons)
    description = (_PURPOSE + ("; ".join(titles) or "nothing yet")).translate(_NO_TAGS)
    description = cut(description, _LONGEST_DESCRIPTION)
    return "\n".join([front_matter.dump({"name": _NAME, "description": description}), *sections])


FORMAT = Format(
    name="skill", description="an Agent Skill", export=OneFile(f"{_NAME}/SKILL.md", render)
)
