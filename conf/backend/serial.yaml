# One process, for a debugger. A segfault ends the run.
name: serial
memory_gb: null
trial_seconds: null
