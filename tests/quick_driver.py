"""Run as a script: the gmmsim command, less the standard figures, which are slow to draw.

SHORT_WAITS may hold a JSON object of dotted names, and the seconds to give them.
"""

import json
import os
import signal
import sys
from unittest import mock

from no_figures import without_figures

from gmmsim.cli.main import main

# A suite started in the background of a shell would pass on an ignored Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
for name, seconds in json.loads(os.environ.get("SHORT_WAITS", "{}")).items():
    mock.patch(name, seconds).start()
with without_figures():
    sys.exit(main())
