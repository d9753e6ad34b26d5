"""What a command does beyond printing the `text` or the JSON of what its function returns."""
