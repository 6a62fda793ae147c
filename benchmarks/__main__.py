"""Every speed benchmark in one run: ``python -m benchmarks``."""

from importlib import import_module
from itertools import chain

from benchmarks.harness import print_ratios

TOPICS = ("preprocess", "convert", "evaluation", "boosting", "fitting", "reading")

if __name__ == "__main__":
    modules = (import_module(f"benchmarks.speed_{topic}") for topic in TOPICS)
    print_ratios(chain.from_iterable(module.measure() for module in modules))
