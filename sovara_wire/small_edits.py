"""The smallest edit of a lesson, as a model or an assistant suggests it."""

from msgspec import Struct

from sovara_wire.lesson_fields import TRIGGER_KINDS
from sovara_wire.lessons import Triggers


class SmallEdit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Give only the parts that are needed. Examples and triggers add to the lesson's own."""

    old_text: str = ""
    """A passage that the lesson's content has exactly once."""
    new_text: str = ""
    """What takes that passage's place."""
    added_text: str = ""
    """A sentence or two for the end of the content."""
    when_to_use: str = ""
    """Takes the place of one that misses the situation in which the lesson is needed."""
    examples: tuple[str, ...] = ()
    triggers: Triggers = Triggers()
    pause: bool = False
    """Whether a call that fires one of the lesson's triggers is to be paused."""

    def described(self) -> list[tuple[str, str]]:
        """Each part with its label, for a person to read."""
        rows = [("Removes", self.old_text), ("Puts in its place", self.new_text)]
        rows += [("Adds", self.added_text), ("Changes when to use it to", self.when_to_use)]
        rows += [("Adds the example", example) for example in self.examples]
        for kind in TRIGGER_KINDS:
            label = f"Adds the {kind.singular} trigger"
            rows += [(label, pattern) for pattern in getattr(self.triggers, kind.name)]
        if self.pause:
            rows.append(("Pauses", "a call that fires one of its triggers"))
        return [(label, text) for label, text in rows if text]
