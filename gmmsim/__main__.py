import sys

from gmmsim.cli.main import main

sys.exit(main())
