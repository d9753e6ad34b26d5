name: serial
memory_gb: null
