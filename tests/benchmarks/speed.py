"""`make bench`: gaugelet beside its fastest peers, in one run. Name gauges to run only those."""

import platform
import sys
from importlib import import_module

if __name__ == "__main__":
    print(f"{platform.machine()}, Python {platform.python_version()}")
    for gauge in sys.argv[1:] or [
        "bar",
        "arm",
        "attitude",
        "throw",
        "tracker",
        "streams",
        "decoding",
        "station",
    ]:
        import_module(f"tests.benchmarks.{gauge}_speed").main()
