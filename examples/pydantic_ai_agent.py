"""A pydantic-ai agent that is given lessons, and whose own OpenTelemetry exporter records its runs.

    pip install "pydantic-ai-slim[openai]" opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
    export OPENAI_API_KEY=... SOVARA_PROJECT=support
    export OTEL_EXPORTER_OTLP_ENDPOINT=$SOVARA_SERVER_URL/v1/projects/$SOVARA_PROJECT
    export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20$SOVARA_API_KEY"
    python examples/pydantic_ai_agent.py ticket-481 "Refund order 7" "I meant order 1042"

The first argument names the conversation, and each of the others is the customer's next message.
"""

import asyncio
import os
import sys

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent, ModelRetry
from pydantic_ai.models.instrumented import InstrumentationSettings

from sovara_cli import AsyncClient

PRICES = {1042: 30}
refunded = set()


def refund(order: int) -> str:
    """Refund an order in full."""
    if order not in PRICES:
        raise ModelRetry(f"There is no order {order}.")
    refunded.add(order)
    return f"Refunded ${PRICES[order]}."


async def main(project: str, conversation: str, questions: list[str]) -> None:
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    agent = Agent("openai-chat:gpt-5-mini", name="support", tools=[refund])

    history = []
    async with AsyncClient() as client:
        for question in questions:
            # One name for the session and the conversation ties these lessons to the trace.
            found = await client.retrieve(
                project, question, session=conversation, repeat=True, prompt=True, required=False
            )
            result = await agent.run(
                question,
                instructions=["You handle refunds.", found.prompt],
                message_history=history,
                conversation_id=conversation,
            )
            history = result.all_messages()
            print(result.output)

        # The trace exists once the exporter has sent its spans.
        await asyncio.to_thread(provider.shutdown)
        await client.annotate(project, conversation, label="success" if refunded else "unresolved")


if __name__ == "__main__":
    if "SOVARA_PROJECT" not in os.environ or not sys.argv[2:] or {"-h", "--help"} & {*sys.argv}:
        sys.exit(__doc__)
    asyncio.run(main(os.environ["SOVARA_PROJECT"], sys.argv[1], sys.argv[2:]))
