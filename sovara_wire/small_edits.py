"""The smallest edit of a lesson, as a model or an assistant suggests it."""

from msgspec import Struct

from sovara_wire.lessons import Triggers


class SmallEdit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Give only the parts that are needed. Examples and triggers add to the lesson's own."""

    old_text: str = ""
    """A passage that the lesson's content has exactly once."""
    new_text: str = ""
    """What takes that passage's place."""
    added_text: str = ""
    """A sentence for the end of the content."""
    examples: tuple[str, ...] = ()
    triggers: Triggers = Triggers()
    pause: bool = False
    """Whether a call that fires one of the lesson's triggers is to be paused."""
