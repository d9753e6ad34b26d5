"""One success curve: its boundary, and the search for it."""
