"""`python -m tefspan`."""

from tefspan.cli import main

raise SystemExit(main())
