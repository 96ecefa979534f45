"""Stated limits. Text is counted in characters."""

MIB = 1024 * 1024

TITLE = 200
"""Characters in a lesson's title."""
WHEN_TO_USE = 2_000
"""Characters in a lesson's `when_to_use`."""
CONTENT = 65_536
"""Characters in a lesson's content."""
PATH_DEPTH = 32
"""Levels of folders in a lesson's path."""
PATH = 1_024
"""Characters in a lesson's path."""
TRIGGERS = 64
"""Triggers on one lesson, of all kinds together."""
PATTERN = 1_024
"""Characters in one trigger."""
EXAMPLES = 20
"""Examples on one lesson."""
EXAMPLE = 500
"""Characters in one example."""
GLOB_CHOICES = 1_024
"""Choices that the braces in all of a lesson's globs expand to."""
PROVENANCE = 1_000
"""Entries in a lesson's provenance."""
NOTE = 2_000
"""Characters in a provenance note, a reason for closing, or a golden case's expectation."""
REFERENCE = 1_024
"""Characters in a source, a source key, a branch, or a trace ID in provenance."""
NAME = 100
"""Characters in the name of a project, a token or a user."""
COMMENT = 65_536
"""Characters in a comment on a proposal."""
PATCH_OPERATIONS = 1_000
"""Operations in one JSON Patch of a lesson."""
RETRIEVAL_TEXT = 200_000
"""Characters in a retrieval's text or command."""
TURNS = 20
"""Turns of a conversation that a retrieval reads. Earlier turns are ignored."""
ASSISTANT_TURN = 2_000
"""Characters that a retrieval reads from the end of an assistant's turn."""
FILES = 1_000
"""Files that one retrieval names."""
FILE_PATH = 4_096
"""Characters in the path of each of those files."""
SESSION = 256
"""Characters in a session's name, a trace's ID or an `Idempotency-Key`."""
ABANDONED_REQUESTS = 100
"""Unanswered retrievals that a client can report with a session's next one."""
PINNED_REVISIONS = 100
"""Revisions that one retrieval pins with `at`."""
CASES = 2_000
"""Golden cases in a project."""
STEPS = 1_000_000
"""Steps in one trace."""
SPANS = 20_000
"""Spans or log records in one OpenTelemetry request."""
STEP_TEXT = 20_000
"""Characters in one step of a trace. A longer step is cut to this length."""
REQUEST_BYTES = 32 * MIB
"""The size of one request's body."""
IMPORT_BYTES = 256 * MIB
"""The size of one imported file."""

DEFAULT_LESSONS = 10
MOST_LESSONS = 50
"""Lessons in one answer that match by trigger or text. A higher `limit` is lowered."""
DEFAULT_TOKENS = 1_200
MOST_TOKENS = 8_000
"""Tokens of those lessons. A higher `max_tokens` is lowered."""
DEFAULT_ALWAYS_TOKENS = 1_200
MOST_ALWAYS_TOKENS = 6_000
"""Tokens of always-on lessons that a project's `always_tokens` can allow."""
GAPS_FOLDER = "gaps/"
LEARNED_FOLDER = "learned/"
# Room for 40 rules of 400 characters, beside the always-on lessons that people wrote.
LEARNED_TOKENS = 5_000
ANSWER = 32_000
"""Characters in the text of one answer."""
