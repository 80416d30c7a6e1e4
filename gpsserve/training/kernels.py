"""Compiling hot loops with numba, once an installation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**settings: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **settings)
        # numba raises this where no folder can hold its cache; every process then compiles for itself.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return cast(Function, compiled)

    return compile_lazily


kernel = _compiler()
# Written into its callers, as a call that passes arrays counts references to them.
inlined_kernel = _compiler(inline="always")
# May round a product and a sum once, together.
fusing_kernel = _compiler(fastmath={"contract"})
# May add in any order, so that sums use vector lanes. The order is fixed once compiled.
summing_kernel = _compiler(fastmath={"reassoc", "contract", "nsz"})


@contextmanager
def on_compiling(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever a kernel is compiled instead of read from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            notify()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
