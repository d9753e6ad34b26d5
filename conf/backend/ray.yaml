name: ray
workers: null  # null is all cores; with an address, a cap on the tasks in flight
address: null  # a running cluster, as auto or HOST:6379; null starts Ray on this machine
memory_gb: null  # the most that a trial may need; null is what the machine or the nodes have
overdue_seconds: 30  # work that is this late is copied to an idle core
trial_seconds: null  # a longer trial is stopped, and gets an error row; compiling does not count
