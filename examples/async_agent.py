"""The support agent with asyncio: it serves several customers at once, even if sovara is away.

    SOVARA_PROJECT=support python examples/async_agent.py "I want a refund" "Do you ship abroad?"

Each argument is another customer's question.
"""

import asyncio
import os
import sys

from support_agent import GIVING_UP, answer

from sovara_cli import AsyncClient


async def serve(client: AsyncClient, project: str, question: str) -> str:
    async with client.trace(project) as trace:
        await trace.step("user", question)
        found = await trace.retrieve(required=False)
        if found.unavailable:
            reply = "I can't look that up just now."
        else:
            reply = answer(question, [str(lesson.content) for lesson in found.lessons])
        await trace.step("assistant", reply, error=reply == GIVING_UP)
    return reply


async def main(project: str, questions: list[str]) -> None:
    async with AsyncClient() as client:
        replies = await asyncio.gather(*(serve(client, project, asked) for asked in questions))
        print(*replies, sep="\n")


if __name__ == "__main__":
    if "SOVARA_PROJECT" not in os.environ or not sys.argv[1:] or {"-h", "--help"} & {*sys.argv}:
        sys.exit(__doc__)
    asyncio.run(main(os.environ["SOVARA_PROJECT"], sys.argv[1:]))
