"""Runs the ``DOORS`` of every module in this folder, and exits 1 if one misses a target."""

import argparse
import importlib
import pkgutil
import sys
import time
from pathlib import Path

from .race import SIZES, run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("modules", nargs="*", help="such as simulation; the default is all")
parser.add_argument("--match", default="", help="only the doors whose name has this text")
parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
parser.add_argument("--cpu", action="store_true", help="count CPU time, for a busy machine")
options = parser.parse_args()

found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
modules = [
    importlib.import_module(f"{__package__}.{name}")
    for name in options.modules or found
    if name != "__main__"
]
clock = time.process_time if options.cpu else time.perf_counter
outcomes = [
    run(door, options.sizes, clock)
    for module in modules
    for door in getattr(module, "DOORS", ())
    if options.match in door.name
]
sys.exit(not all(outcomes))
