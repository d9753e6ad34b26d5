"""Run as a script: the gmmsim command, less the standard figures, which are slow to draw."""

import signal
import sys

from gmmsim.cli.main import main
from gmmsim.reports.figures import kinds as figures

# A suite started in the background of a shell would pass on an ignored Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
figures._with_standard_plots = lambda declared, _: declared
sys.exit(main())
