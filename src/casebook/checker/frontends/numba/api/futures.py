"""The future of `Stream.async_done`. The host has waited only once it has asked the future."""

import asyncio
from collections.abc import Callable
from typing import Any


class Done(asyncio.Future[Any]):
    def __init__(self, stream: Any, wait: Callable[[], None]) -> None:
        super().__init__(loop=asyncio.get_running_loop())
        self._wait = wait
        self.get_loop().call_soon(self._resolve, stream)

    def _resolve(self, stream: Any) -> None:
        if not self.cancelled():
            self.set_result(stream)

    def __await__(self) -> Any:
        result = yield from super().__await__()
        self._wait()
        return result

    def done(self) -> bool:
        if (done := super().done()) and not self.cancelled():
            self._wait()
        return done

    def add_done_callback(self, fn: Any, *, context: Any = None) -> None:
        super().add_done_callback(Done.done)
        super().add_done_callback(fn, context=context)
