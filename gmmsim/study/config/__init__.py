"""From Hydra's files and overrides to a checked Study. The only user of Hydra."""
