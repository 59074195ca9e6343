"""Submits work that goes back and forth between two queues, as one step with one serial number."""

from collections.abc import Sequence
from itertools import starmap, takewhile, tee
from operator import not_
from typing import NamedTuple

from rendergraph.core.errors import DeviceError
from rendergraph.vk.api import DEVICE_LOST, Raw, vk
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.queues import Queue, Signal, Then, submit_info

_Call = tuple[Raw, int, Raw, Raw]  # the arguments of vkQueueSubmit


class Leg(NamedTuple):
    """Among command buffers, it begins another submission. The first, number 0, has none and is the main queue's."""

    queue: Queue
    after: int | None  # an earlier submission to the other queue, which this one waits for


def submit_relay(
    gpu: Gpu,
    buffers: Sequence[Raw | Leg],
    first_waits: Sequence[Signal],
    last_waits: Sequence[Signal],
    signals: Sequence[Signal],
    then: Then,
) -> int:
    """As `Queue.submit`. The last leg is the main queue's, and must come after all the others.

    Each signal is submitted before the wait for it, so wherever this stops, no queue is left waiting.
    """
    main, serial = gpu.queue, gpu.queue.submitted + 1
    calls = _calls(main, buffers, first_waits, last_waits, [(main.timeline, serial), *signals])
    made: list[int] = []

    def finish() -> None:
        result = _submit_rest(calls, made)
        if made and result not in (0, DEVICE_LOST):  # half a frame cannot be taken back, and an idle driver has room
            result = gpu.wait_until_idle() or _submit_rest(calls, made)
            if result:
                gpu.lose(DeviceError("The driver took only a part of a frame. Close the device, and make a new one."))
                gpu.ensure_usable()
        main.check(result, "submit a frame")
        then(serial)

    try:
        main.submitted = serial
        finish()
    except BaseException:
        try:
            if made and not gpu.unusable:
                finish()
        finally:
            if len(made) < len(calls):
                main.submitted = serial - 1
        raise
    return serial


def _calls(
    main: Queue,
    buffers: Sequence[Raw | Leg],
    first_waits: Sequence[Signal],
    last_waits: Sequence[Signal],
    last_signals: Sequence[Signal],
) -> list[_Call]:
    legs: list[tuple[Leg, list[Raw]]] = [(Leg(main, None), [])]
    for each in buffers:
        if isinstance(each, Leg):
            legs.append((each, []))
        else:
            legs[-1][1].append(each)
    batons = {
        at: legs[at][0].queue.next_baton() for at in sorted({leg.after for leg, _ in legs if leg.after is not None})
    }
    calls = []
    for at, (leg, commands) in enumerate(legs):
        is_last = at == len(legs) - 1
        waits = last_waits if is_last else () if at else first_waits
        signals = last_signals if is_last else [batons[at]] if at in batons else ()
        info = submit_info(commands, waits, signals, () if leg.after is None else [batons[leg.after]])
        calls.append((leg.queue.raw, 1, info, vk.NULL))
    return calls


def _submit_rest(calls: list[_Call], made: list[int]) -> int:
    """Returns the result of the first that fails. No Python runs between the calls, so Ctrl-C cannot come there."""
    results, again = tee(starmap(vk.vkQueueSubmit, calls[len(made) :]))
    made.extend(takewhile(not_, results))
    return int(next(filter(None, again), 0))
