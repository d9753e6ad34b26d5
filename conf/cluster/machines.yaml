# Your own machines. Each needs SSH, rsync and the same Python, 3.11 to 3.14, with venv.
# Fill in the capitals. Every machine in worker_ips is used.
# To submit to it, this machine needs gmmsim's `cluster` extra.
cluster_name: gmmsim
auth_mode: token
upscaling_speed: 1.0
idle_timeout_minutes: 5

provider:
  type: local
  head_ip: HEAD_IP
  worker_ips: [WORKER_1_IP, WORKER_2_IP]
auth:
  ssh_user: YOUR_USER
  # Copied to the head, which logs in to the workers with it. It must have no passphrase.
  ssh_private_key: ~/.ssh/id_ed25519

# What each node installs. A relative path needs `ray up` to run in the root of the checkout.
file_mounts:
  ~/gmmsim/gmmsim: gmmsim
  ~/gmmsim/conf: conf
  ~/gmmsim/pyproject.toml: pyproject.toml
  ~/gmmsim/constraints.txt: constraints.txt
  ~/gmmsim/README.md: README.md
  ~/gmmsim/scripts/setup: scripts/setup
rsync_exclude: ["**/__pycache__"]
rsync_filter: []
cluster_synced_files: []
file_mounts_sync_continuously: false

# Every key below is written out, because Ray's defaults install another version of it.
initialization_commands: []
setup_commands:
  - bash ~/gmmsim/scripts/setup cluster s3
  - grep -q gmmsim/.venv ~/.bashrc || echo 'export PATH=~/gmmsim/.venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []
# `ray up` runs these again on a live cluster, so each first ends the node's earlier Ray.
head_start_ray_commands:
  - ray stop
  # Autoscaler v2 counts the head as a worker, and so leaves one machine out. The label lets a run
  # say when machines are missing.
  - >-
    ulimit -n hard;
    nodes=$(python -c 'import json; print(1 + json.loads(input())["max_workers"])' <~/ray_bootstrap_config.yaml);
    RAY_enable_autoscaler_v2=0 ray start --head --port=6379 --labels=gmmsim-nodes=$nodes
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n hard; ray start --address=$RAY_HEAD_IP:6379
