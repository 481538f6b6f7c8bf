"""``python -m fastfit``."""

import sys

from fastfit._cli import main

sys.exit(main())
