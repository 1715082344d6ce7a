"""A device that threads share, and whose resources are freed when their owners go."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections import deque
from collections.abc import Callable

from shadergen.diagnostics import ShadergenError
from shadergen.runtime.shared.device import Device

Release = Callable[[], object]


class SharedDevice:
    """A device that a runtime, its tensors and its programs share.

    `with shared as device:` takes a turn at the device. Turns do not nest.

    The device closes on `close`, or once no runtime, tensor or program refers to this.
    """

    def __init__(self, device: Device) -> None:
        self.target, self.alignment = device.target, device.alignment
        self._device = device
        self._turn = threading.Lock()
        self._owned: dict[Release, None] = {}
        self._orphans: deque[Release] = deque()
        self._close = weakref.finalize(self, _close, device, self._owned)

    def __enter__(self) -> Device:
        self._turn.acquire()
        if not self._close.alive:
            self._turn.release()
            raise ShadergenError("this Runtime is closed, and its tensors and programs with it")
        return self._device

    def __exit__(self, *_: object) -> None:
        try:
            while self._orphans:
                release = self._orphans.popleft()
                if release in self._owned:
                    del self._owned[release]
                    release()
        finally:
            self._turn.release()

    def own(self, owner: object, release: Release) -> None:
        """Call `release` when `owner` goes or the device closes. Call this during a turn."""
        self._owned[release] = None
        weakref.finalize(owner, self._orphaned, release)

    def close(self) -> None:
        with self._turn:
            self._close()

    def _orphaned(self, release: Release) -> None:
        # The garbage collector may call this in any thread, even in the middle of a turn. That
        # turn then does the release as it ends.
        self._orphans.append(release)
        if self._turn.acquire(blocking=False):
            self.__exit__()


def _close(device: Device, owned: dict[Release, None]) -> None:
    with contextlib.closing(device):
        while owned:
            release, _ = owned.popitem()
            release()
