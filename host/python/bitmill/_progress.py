"""Reports the progress of long calls, and cancels them on Ctrl-C."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from ._library import CData, call, ffi, lib, new_struct

Progress = bool | Callable[[float], object]
Result = TypeVar("Result")


class Watch:
    """A bitmill_call whose progress callback enters Python, which lets signal handlers run.

    An exception in the callback cancels the call, and is raised after the call has returned.
    """

    def __init__(self, show: Callable[[float], object]) -> None:
        failures: list[BaseException] = []

        def report(fraction: float) -> bool:
            show(fraction)
            return True

        def keep(kind: type, failure: BaseException, traceback: object) -> None:
            failures.append(failure)

        self.failures = failures
        self.report = ffi.callback("bool(double)", report, error=False, onerror=keep)
        self.listener = ffi.new("bridge_listener *", {"report": self.report})
        self.settings = new_struct(
            "bitmill_call", on_progress=lib.bridge_on_progress, user=self.listener
        )

    def run(self, function: Callable[..., int], arguments: tuple[object, ...]) -> None:
        try:
            call(function, *arguments, self.settings)
        except Exception:
            if not self.failures:
                raise
        if self.failures:
            raise self.failures.pop()


# Only the main thread runs signal handlers.
main_thread_watch = Watch(lambda fraction: None)


class ThreadState(threading.local):
    is_in_call = False  # a change, or a call that has a progress callback


this_thread = ThreadState()


def on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def run(
    progress: Progress,
    activity: str,
    function: Callable[..., int],
    *arguments: CData,
    is_brief: bool = False,
) -> None:
    """Calls a function whose last parameters are a bitmill_call and a bitmill_error.

    A call with a progress callback waits for the device between launches, which costs tens of
    microseconds. `is_brief` says that the call will end too soon for Ctrl-C to matter, so it gets a
    callback only if the user asks for progress.
    """
    if callable(progress):
        was_in_call, this_thread.is_in_call = this_thread.is_in_call, True
        try:
            Watch(progress).run(function, arguments)
            progress(1.0)
        finally:
            this_thread.is_in_call = was_in_call
    elif progress:
        run_with_bar(activity, function, arguments)
    elif not is_brief and on_main_thread():
        main_thread_watch.run(function, arguments)
    else:
        call(function, *arguments, ffi.NULL)


def run_with_bar(activity: str, function: Callable[..., int], arguments: tuple[CData, ...]) -> None:
    try:
        from tqdm.auto import tqdm
    except ImportError:
        run(False, activity, function, *arguments)
        return
    with tqdm(desc=activity, total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        run(lambda fraction: bar.update(fraction - bar.n), activity, function, *arguments)


def interruptibly(work: Callable[[], Result]) -> Result:
    """Runs C code that has no callback on another thread, so that Ctrl-C can end the wait.

    After Ctrl-C, the work runs to its end and its result is dropped.
    """
    if not on_main_thread():
        return work()
    outcome: Future[Result] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except Exception as failure:
            outcome.set_exception(failure)

    threading.Thread(target=attempt, name="bitmill", daemon=True).start()
    return outcome.result()
