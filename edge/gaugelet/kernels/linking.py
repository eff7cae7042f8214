"""Kernels that run the same machine code, whether just compiled or loaded from the cache.

Numba gives a kernel weak copies of the functions that it calls, and links each to the first copy
in the process. Copies are optimized apart and can round differently, which would spoil a replay.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.compiler import Compiler


class SelfContained(Compiler):  # type: ignore[misc]
    """Makes those copies private."""

    def compile_extra(self, function: Any) -> Any:
        library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library.enable_object_caching()
        optimize = library._optimize_final_module

        def optimize_privately() -> None:
            for called in library._final_module.functions:
                if called.linkage == Linkage.linkonce_odr:
                    called.linkage = Linkage.internal
            optimize()

        library._optimize_final_module, self.state.library = optimize_privately, library
        return super().compile_extra(function)
