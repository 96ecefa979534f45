"""One trace's findings, from the model or handed in, checked against what the run shows."""

from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from sovara_server.access.call import ProjectCall
from sovara_server.corpus import ids, validation
from sovara_server.language_model.context_window import require_fit
from sovara_server.language_model.gateway import Gateway
from sovara_server.learning import instructions
from sovara_server.learning.diagnoses import Cited, checked_diagnosis
from sovara_server.learning.known_lessons import KnownLessons
from sovara_server.learning.model_input import input_for_one
from sovara_server.learning.personal_details import PersonalDetails
from sovara_server.learning.runs import MOST_CITED_STEPS, read_run, real_steps
from sovara_server.learning.suggested_examples import usable_examples
from sovara_server.store.traces import TraceRow
from sovara_wire import codec, limits
from sovara_wire.credentials import redact_all
from sovara_wire.errors import Invalid, ModelFailed, over_limit
from sovara_wire.learning import Capture, Dropped, Suggestion, TraceFindings
from sovara_wire.reviews import ModelUse
from sovara_wire.small_edits import SmallEdit
from sovara_wire.traces import clean

MOST_CANDIDATES = 7
EVIDENCE_CHARACTERS = 1_000
_SUMMARY_CHARACTERS = 600
_RULE_CHARACTERS = 600
_MODEL_SECONDS = 120
# Claude Code takes 25,000 tokens from an MCP tool, and the instructions are part of that.
_BRIEF_ROOM = 70_000


def capture_instructions(*, with_advice: bool = True) -> str:
    return instructions.for_capture(
        with_advice=with_advice,
        summary=_SUMMARY_CHARACTERS,
        most=MOST_CANDIDATES,
        rule=_RULE_CHARACTERS,
        evidence=EVIDENCE_CHARACTERS,
    )


class RunReader:
    def __init__(self, call: ProjectCall, known: KnownLessons, trace: TraceRow) -> None:
        self._call, self._known = call, known
        with call.database.read() as connection:
            self._run = read_run(connection, trace)
        self.dropped: list[Dropped] = []

    def brief(self) -> dict[str, Any]:
        return input_for_one(self._run, self._known, _BRIEF_ROOM)

    def handed_in(self, request: Capture) -> TraceFindings:
        findings = codec.convert(
            redact_all(to_builtins(request.findings)), TraceFindings, "The findings"
        )
        validation.check_text("summary", findings.summary, _SUMMARY_CHARACTERS)
        if len(findings.candidates) > MOST_CANDIDATES:
            raise over_limit("A capture", len(findings.candidates), MOST_CANDIDATES, "candidates")
        can_correct, details = not request.skip_bad_citations, self._details(findings)
        for number, suggestion in enumerate(findings.candidates, 1):
            try:
                if can_correct:
                    self._require_real_steps(suggestion.steps)
                self._check(suggestion, details, can_correct=can_correct)
            except Invalid as error:
                raise error.at(f"candidate {number}") from error
        return findings

    def from_the_model(self, gateway: Gateway, use: ModelUse) -> TraceFindings:
        asked, room = instructions.with_room(gateway, capture_instructions, TraceFindings)
        data = require_fit(input_for_one(self._run, self._known, room), room)
        reply = gateway.ask(asked, data, TraceFindings, use, most_seconds=_MODEL_SECONDS)
        details = self._details(reply)
        valid: list[Suggestion] = []
        faults = []
        for suggestion in reply.candidates:
            try:
                if len(valid) == MOST_CANDIDATES:
                    raise Invalid(f"A capture has at most {MOST_CANDIDATES} candidates.")
                self._check(suggestion, details, can_correct=False)
                valid.append(suggestion)
            except Invalid as error:
                faults.append(Dropped(suggestion.rule[:_RULE_CHARACTERS], error.message))
        if faults and not valid:
            # Otherwise it would pass for "no lessons", and could not be tried again.
            message = f"The model's candidates are unusable. {faults[0].reason}"
            raise ModelFailed(message, hint="Retry.")
        self.dropped += faults
        return TraceFindings(summary=clean(reply.summary, _SUMMARY_CHARACTERS), candidates=valid)

    def _details(self, findings: TraceFindings) -> PersonalDetails:
        is_needed = any(each.examples or each.diagnosis for each in findings.candidates)
        return PersonalDetails(self._run.texts() if is_needed else [], [])

    def _check(
        self, suggestion: Suggestion, details: PersonalDetails, *, can_correct: bool
    ) -> None:
        """A bad citation or example is taken out. So is a bad diagnosis, unless its author can
        correct it."""
        validation.check_text("rule", suggestion.rule, _RULE_CHARACTERS)
        validation.check_text("evidence", suggestion.evidence, EVIDENCE_CHARACTERS)
        for name, most in (("title", limits.TITLE), ("when_to_use", limits.WHEN_TO_USE)):
            if (text := getattr(suggestion, name)).strip():
                validation.check_text(name, text, most)
        with self._call.database.connect() as connection:
            suggestion.steps = real_steps(connection, self._run.trace, suggestion.steps)
        suggestion.examples, bad = usable_examples(suggestion.examples, suggestion.rule, details)
        self.dropped += bad

        claim, suggestion.diagnosis = suggestion.diagnosis, None
        if claim is None or claim.cause == "missing":
            return
        # If only the edit is at fault, the lesson and the cause are still worth knowing.
        # The rule then stands in for the edit, so its examples don't go to the lesson.
        attempts = [(claim, suggestion.examples), (replace(claim, edit=SmallEdit()), [])]
        cited = [Cited(self._run, suggestion.steps)]
        for attempt, examples in attempts:
            try:
                lesson = self._known.named(claim.lesson_id)
                suggestion.diagnosis = checked_diagnosis(
                    attempt, lesson, self._known, cited, examples, details, self.dropped
                )
                return
            except Invalid as error:
                if can_correct:
                    raise
                if attempt is claim:
                    subject = f"The edit that came with {ids.quoted(suggestion.rule)}."
                    self.dropped.append(Dropped(subject, error.message))

    def _require_real_steps(self, steps: list[str]) -> None:
        if not 0 < len(steps) <= MOST_CITED_STEPS:
            raise Invalid(f"It must cite from 1 to {MOST_CITED_STEPS} steps.")
        with self._call.database.connect() as connection:
            for step in steps:
                if not real_steps(connection, self._run.trace, [step]):
                    raise Invalid(
                        f"It cites step {ids.quoted(step)}, which the trace doesn't have."
                    )
