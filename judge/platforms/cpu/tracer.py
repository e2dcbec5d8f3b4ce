"""A call on the processor, as torch's operators and the time outside them."""

from collections.abc import Iterator

from kerneljudge.judge.profiling.messages import Activity, Kind
from kerneljudge.judge.profiling.tracing import CALL_EVENT, Event, Tracer


class CpuTracer(Tracer):
    def activities(self, events: list[Event], operators: list[Event]) -> Iterator[Activity]:
        for call in (event for event in events if event["name"] == CALL_EVENT):
            rest, busy_until = call["dur"], call["ts"]
            for event in sorted(operators, key=lambda event: (event["ts"], -event["dur"])):
                if event["tid"] == call["tid"] and busy_until <= event["ts"] < call["ts"] + call["dur"]:
                    rest, busy_until = rest - event["dur"], event["ts"] + event["dur"]
                    yield Activity(kind=Kind.OPERATOR, name=event["name"], time_us=event["dur"])
            yield Activity(kind=Kind.REST, name="forward, outside torch's operators", time_us=max(rest, 0.0))
