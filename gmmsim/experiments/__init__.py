"""The built-in experiments, and the loader that treats them as a user's."""
