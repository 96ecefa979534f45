"""Spans in OTLP's JSON, as exporters write them."""

import json


def value(given):
    if isinstance(given, dict):
        return {"kvlistValue": {"values": attributes(given)}}
    if isinstance(given, list):
        return {"arrayValue": {"values": list(map(value, given))}}
    return {"intValue": str(given)} if isinstance(given, int) else {"stringValue": given}


def attributes(fields):
    return [
        {"key": key, "value": value(given)} for key, given in fields.items() if given is not None
    ]


def span(number, parent, start, end, fields=None, *, run=1, error=None, events=()):
    """Times are in seconds."""
    events = list(events)
    if error:
        events.append(("exception", {"exception.type": "Oops", "exception.message": error}))
    return {
        "traceId": f"{run:032x}",
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": "work",
        "startTimeUnixNano": str(start * 10**9),
        "endTimeUnixNano": str(end * 10**9),
        "attributes": attributes(fields or {}),
        "events": [{"name": name, "attributes": attributes(each)} for name, each in events],
        "status": {"code": 2 if error else 0},
    }


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def logs(number, *events):
    records = [
        {"traceId": f"{1:032x}", "spanId": f"{number:016x}", "eventName": name, "body": value(body)}
        for name, body in events
    ]
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}


def says(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


def calls(key, order):
    part = {"type": "tool_call", "id": key, "name": "refund", "arguments": {"order": order}}
    return {"role": "assistant", "parts": [part]}


def returns(key, text):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": key, "response": text}]}


def chat(given, *answered, conversation=None):
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.conversation.id": conversation,
        "gen_ai.input.messages": json.dumps(given),
        "gen_ai.output.messages": json.dumps(answered),
    }


def tool(key, order, result=None):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.id": key,
        "gen_ai.tool.call.arguments": json.dumps({"order": order}),
        "gen_ai.tool.call.result": result,
    }


def agent(conversation=None):
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": conversation}


def conversation(name="ticket"):
    """Two runs, in the order in which their spans end. Only the agent's span has the name."""
    history = [says("system", "Be kind."), says("user", "Refund 7"), calls("a", 7)]
    history += [returns("a", "No such order"), says("assistant", "Which?"), says("user", "8")]
    history += [calls("b", 8), returns("b", "Done")]
    return [
        span(4, 3, 3, 4, {"http.request.method": "POST"}, error="Reset"),
        span(3, 2, 2, 5, chat(history[:2], history[2])),
        span(5, 2, 6, 7, tool("a", 7, "No such order"), error="7"),
        span(6, 2, 8, 9, chat(history[:4], history[4])),
        span(2, 1, 1, 10, agent(name)),
        span(1, None, 0, 11, {"http.route": "/chat"}),
        span(12, 11, 21, 22, chat(history[:6], history[6]), run=2),
        span(13, 11, 23, 24, tool("b", 8, "Done"), run=2),
        span(14, 11, 25, 26, chat(history), run=2, error="Overloaded"),
        span(11, None, 20, 27, agent(name), run=2, error="Overloaded"),
    ]


CONVERSATION = [
    ("system", "Be kind.", "", False),
    ("user", "Refund 7", "", False),
    ("tool", '{"order": 7}', "No such order", True),
    ("assistant", "Which?", "", False),
    ("user", "8", "", False),
    ("tool", '{"order": 8}', "Done", False),
    ("system", "Oops: Overloaded", "", True),
]


def steps(project, trace="ticket"):
    return [(step.kind, step.text, step.output, step.error) for step in project.probe(trace).steps]
