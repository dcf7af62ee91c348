import sys

from runlens.cli import main

sys.exit(main())
