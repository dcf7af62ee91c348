import sys

from runlens.cli import run

sys.exit(run())
