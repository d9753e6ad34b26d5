name: local
workers: null
memory_gb: null
