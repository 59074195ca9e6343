"""A queue, its command pool, and the timeline semaphore that numbers its submissions."""

import itertools
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap

from rendergraph.core.errors import DeviceError
from rendergraph.vk.api import DEVICE_LOST, Raw, VulkanError, check, struct, vk

Signal = tuple[Raw, int]  # a semaphore, and its value if it is a timeline
Then = Callable[[int], None]  # takes a submission's serial number

_PATIENCE = 100_000_000  # nanoseconds, after which a wait gives Ctrl-C a chance
_GRACE = 0.4  # seconds that closing still gives to work whose wait was given up


class Queue:
    def __init__(
        self,
        device: Raw,
        family: int,
        on_teardown: Callable[[Callable[[], object]], None],
        on_lost: Callable[[DeviceError], None],
    ) -> None:
        self.submitted = self.completed = 0
        self._device, self._on_lost = device, on_lost
        self._given_up = 0, 0.0  # the work that had been submitted by then, and when
        out = vk.ffi.new("VkQueue*")
        vk.vkGetDeviceQueue(device, family, 0, out)
        self.raw = out[0]
        on_teardown(partial(setattr, self, "_device", None))

        def create(kind: str, **fields: object) -> Raw:
            made = vk.ffi.new(f"Vk{kind}*")
            info = struct(kind + "CreateInfo", **fields)
            check(getattr(vk, "vkCreate" + kind)(device, info, vk.NULL, made), "set up a queue")
            on_teardown(partial(getattr(vk, "vkDestroy" + kind), device, made[0], vk.NULL))
            return made[0]

        self.pool = create("CommandPool", queueFamilyIndex=family)
        self.timeline = create("Semaphore", pNext=struct("SemaphoreTypeCreateInfo", semaphoreType=1))
        self.baton = create("Semaphore", pNext=struct("SemaphoreTypeCreateInfo", semaphoreType=1))
        self._baton_values = itertools.count(1)

        # A steady frame builds no structs: it fills in these.
        self._awaited, self._reached, self._signalled = (vk.ffi.new("uint64_t*") for _ in range(3))
        self._buffers = vk.ffi.new("VkCommandBuffer[]", 64)
        self._wait_info = struct(
            "SemaphoreWaitInfo", semaphoreCount=1, pSemaphores=[self.timeline], pValues=self._awaited
        )
        self._submit_info = struct(
            "SubmitInfo",
            pNext=struct(
                "TimelineSemaphoreSubmitInfo", signalSemaphoreValueCount=1, pSignalSemaphoreValues=self._signalled
            ),
            pCommandBuffers=self._buffers,
            signalSemaphoreCount=1,
            pSignalSemaphores=[self.timeline],
        )

    def submit(
        self,
        buffers: Sequence[Raw],
        waits: Sequence[Signal] = (),
        signals: Sequence[Signal] = (),
        then: Then | None = None,
    ) -> int:
        """Returns the submission's serial number. Only its transfers wait for `waits`.

        `then` runs to its end if and only if the submission was made. It must bear starting again after Ctrl-C.
        """
        serial, count = self.submitted + 1, len(buffers)
        if waits or signals or count > 64:
            info = submit_info(list(buffers), waits, [(self.timeline, serial), *signals])
        else:
            info = self._submit_info
            info.commandBufferCount = count
            self._buffers[0:count] = buffers
            self._signalled[0] = serial
        outcome: list[int] = []
        try:
            self.submitted = serial  # first, so that nothing which is dropped meanwhile is destroyed too soon
            outcome.extend(starmap(vk.vkQueueSubmit, ((self.raw, 1, info, vk.NULL),)))  # `call_noting`, less a call
            if outcome[0]:
                self.check(outcome[0], "submit a frame")
            if then:
                then(serial)
        except BaseException:
            if outcome != [0]:
                self.submitted = serial - 1
            elif then:
                then(serial)
            raise
        return serial

    def next_baton(self) -> Signal:
        """For another queue to wait for, in the middle of a frame. It does no harm if it is never signalled."""
        return self.baton, next(self._baton_values)

    def wait(self, serial: int, deadline: float | None = None) -> bool:
        """False if `time.monotonic()` passes the deadline first."""
        try:
            while serial > self.completed:
                self._awaited[0], patience = serial, _PATIENCE
                if deadline is not None:
                    patience = int(min(max(deadline - time.monotonic(), 0) * 1e9, patience))
                if result := vk.vkWaitSemaphores(self._device, self._wait_info, patience):
                    self.check(result, "wait for a frame")
                    if not patience:
                        return False
                else:
                    self.completed = serial
        except BaseException as error:
            if not isinstance(error, DeviceError):  # from a signal's handler
                self.give_up()
            raise
        return True

    def give_up(self) -> None:
        """The user would not wait for the work so far, so closing must not do that either."""
        self._given_up = self.submitted, time.monotonic()

    def last_chance(self) -> float | None:
        """The time at which to stop waiting, while work that was given up on is left."""
        serial, when = self._given_up
        return when + _GRACE if serial > self.completed and serial > self.poll() else None

    def poll(self) -> int:
        """The serial number of the last submission that has finished."""
        if self.completed < self.submitted and self._device:  # a lost frame may be asked about after the end
            self.check(vk.vkGetSemaphoreCounterValue(self._device, self.timeline, self._reached), "check on a frame")
            self.completed = min(self._reached[0], self.submitted)
        return self.completed

    def check(self, result: int, doing: str) -> int:
        try:
            return check(result, doing)
        except VulkanError as error:
            if result == DEVICE_LOST:
                self._on_lost(error)
            raise


def submit_info(
    buffers: list[Raw], waits: Sequence[Signal], signals: Sequence[Signal], batons: Sequence[Signal] = ()
) -> Raw:
    """Transfers wait for `waits`, and everything waits for `batons`."""
    stages = [vk.PIPELINE_STAGE_TRANSFER_BIT] * len(waits) + [vk.PIPELINE_STAGE_ALL_COMMANDS_BIT] * len(batons)
    waits = [*waits, *batons]
    values = struct(
        "TimelineSemaphoreSubmitInfo",
        waitSemaphoreValueCount=len(waits),
        pWaitSemaphoreValues=[value for _, value in waits],
        signalSemaphoreValueCount=len(signals),
        pSignalSemaphoreValues=[value for _, value in signals],
    )
    return struct(
        "SubmitInfo",
        pNext=values,
        waitSemaphoreCount=len(waits),
        pWaitSemaphores=[semaphore for semaphore, _ in waits],
        pWaitDstStageMask=stages,
        commandBufferCount=len(buffers),
        pCommandBuffers=buffers,
        signalSemaphoreCount=len(signals),
        pSignalSemaphores=[semaphore for semaphore, _ in signals],
    )
