# Processes on this machine.
name: local
workers: null
memory_gb: null
trial_seconds: null
