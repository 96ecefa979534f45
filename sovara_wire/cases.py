"""Golden cases, and the questions that they put to an agent."""

from msgspec import Struct, field

from sovara_wire.codec import Request
from sovara_wire.conversation import Message
from sovara_wire.proposals import Action
from sovara_wire.retrieval import Hit


class NewCase(Request, kw_only=True):
    """An input with what must hold. Lessons are named by ID, ID prefix or source key."""

    input: str = ""
    messages: list[Message] = field(default_factory=list)
    """The conversation before `input`."""
    files: list[str] = field(default_factory=list)
    command: str | None = None
    must_retrieve: list[str] = field(default_factory=list)
    must_not_retrieve: list[str] = field(default_factory=list)
    retrieves_nothing: bool = False
    contains: list[str] = field(default_factory=list)
    pattern: str | None = None
    judge: str | None = None
    trace_id: str | None = None
    location: str | None = None

    @property
    def expects_answer(self) -> bool:
        return bool(self.contains or self.pattern or self.judge)


class Case(NewCase, kw_only=True, omit_defaults=False, forbid_unknown_fields=False):
    case_id: str


class AddCases(Request, kw_only=True):
    cases: list[NewCase]
    allow_secret: bool = False


class RemoveCases(Request, kw_only=True):
    case_ids: list[str]


class Cases(Struct):
    cases: list[Case]


class AddedCases(Cases):
    """`cases` has each one given, `added` of which were new."""

    added: int


class Question(Struct):
    """What an agent is asked. One serves both sides of a case that retrieves the same on each."""

    question_id: str
    input: str
    files: list[str]
    command: str | None
    lessons: list[Hit]
    messages: list[Message] = field(default_factory=list)


class Questions(Struct):
    questions: list[Question]


class RunTest(Action, kw_only=True):
    """`answers` are the caller's own agent's, by question. Without them the model answers."""

    answers: dict[str, str] | None = None
