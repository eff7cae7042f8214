"""`make accuracy`: each gauge against independent truth. Name gauges to run only those."""

import sys
from importlib import import_module

if __name__ == "__main__":
    for gauge in sys.argv[1:] or ["bar", "arm", "attitude", "throw", "tracker", "streams"]:
        import_module(f"tests.benchmarks.{gauge}_accuracy").main()
