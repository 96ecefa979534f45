"""Telling from its words that a tool failed, for records that have no flag to say so."""

import json
import re

_OPENING = re.compile(
    r"""\s*(
        (?i:error|exception|fatal|tool[ _]error)(\ ?\(?\d{3}\)?)?\s*(:|\ -\ )
      | [\w.]{1,80}(Error|Exception)[:(]
      | Error\ (executing|invoking|calling|running)\b
      | An\ error\ occurred\b
      | Traceback\ \(most\ recent\ call\ last\)
      | <tool_use_error>
    )""",
    re.VERBOSE,
)
_LONGEST_OBJECT = 100_000


def reads_as_error(output: str) -> bool:
    """Only its start counts, or its top-level fields, since a good result may quote an error."""
    if _OPENING.match(output):
        return True
    if len(output) > _LONGEST_OBJECT or not output.lstrip().startswith("{"):
        return False
    try:
        fields = json.loads(output, strict=False)
    except (ValueError, RecursionError):
        return False
    return bool(fields.get("error") or fields.get("isError") or fields.get("status") == "error")
