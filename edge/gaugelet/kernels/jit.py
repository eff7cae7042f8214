"""The one place that sets Numba's options.

Kernels work in arrays that their callers give them. Numba then keeps no reference counts, which
would cost two atomic instructions for every slice and every array passed on.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba

from gaugelet.kernels.cache import KernelCache
from gaugelet.kernels.linking import SelfContained

Function = TypeVar("Function", bound=Callable[..., Any])

_REORDER = {"reassoc", "contract", "nsz"}


def _name_by_constants(function: Callable[..., Any]) -> None:
    """Numba links by name: without this, closures cached by two processes can swap their code."""
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    function.__qualname__ += "".join(f"_{value}" for value in captured if not callable(value))


def _compiled(function: Function, fastmath: bool | set[str], allocates: bool = False) -> Function:
    _name_by_constants(function)
    compile_with = partial(
        numba.njit,
        function,
        error_model="numpy",  # no division checks, which keep loops from being vectorized
        fastmath=fastmath,
        nogil=True,
        no_cfunc_wrapper=True,
        _nrt=allocates,
    )
    from_python = compile_with(pipeline_class=SelfContained)
    from_python._cache = KernelCache(function)

    # Other kernels call a twin that compiles faster: it has no Python wrapper, and is not compiled
    # again for each constant that it is called with.
    from_kernels = compile_with(no_cpython_wrapper=True)
    typed_call = from_kernels.get_call_template
    from_kernels.get_call_template = lambda arguments, keywords: typed_call(
        tuple(map(numba.types.unliteral, arguments)), keywords
    )
    both: Any = partial(from_python)
    both.twin, both._numba_type_ = from_kernels, from_kernels._numba_type_
    return cast(Function, both)


def kernel(function: Function) -> Function:
    """Compile with exact IEEE arithmetic."""
    return _compiled(function, fastmath=False)


def viewing_kernel(function: Function) -> Function:
    """Copy into each caller. Only such a kernel may return arrays: the caller counts them."""
    return cast(Function, numba.njit(function, inline="always"))


def allocating_kernel(function: Function) -> Function:
    """Compile with exact arithmetic and the means to make arrays."""
    return _compiled(function, fastmath=False, allocates=True)


def fusing_kernel(function: Function) -> Function:
    """Compile with a product and a sum rounded once, but nothing reordered."""
    return _compiled(function, fastmath={"contract"})


def summing_kernel(function: Function) -> Function:
    """Compile with sums free to be reordered, so that they vectorize. NaN checks still hold."""
    return _compiled(function, fastmath=_REORDER)


def finite_kernel(function: Function) -> Function:
    """Compile for input without NaN, so that running minima and maxima vectorize as well."""
    return _compiled(function, fastmath=_REORDER | {"nnan"})
