"""The `crosskern` command of an installed wheel."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # By Python, and that would be inherited.
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin/crosskern", ["crosskern", *sys.argv[1:]])
