"""Run as a script: the gmmsim command, less the standard figures, which are slow to draw."""

import signal
import sys

from no_figures import without_figures

from gmmsim.cli.main import main

# A suite started in the background of a shell would pass on an ignored Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
with without_figures():
    sys.exit(main())
