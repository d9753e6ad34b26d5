"""Drawing is most of a small run's time, and many tests read only numbers."""

from unittest import mock


def without_figures():
    """A context in which a report draws only the plots that its study declares."""
    return mock.patch("gmmsim.reports.figures.standard.standard_plots", lambda *_: [])
