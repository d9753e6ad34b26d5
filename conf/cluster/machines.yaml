# Your own machines. Each needs SSH, rsync and the same Python, 3.11 or later. Fill in the capitals.
cluster_name: gmmsim
min_workers: 2  # both equal the length of worker_ips
max_workers: 2
upscaling_speed: 1.0
idle_timeout_minutes: 5

provider:
  type: local
  head_ip: HEAD_IP
  worker_ips: [WORKER_1_IP, WORKER_2_IP]
auth:
  ssh_user: YOUR_USER

# Run `ray up` from the root of the checkout: these paths are relative to it.
file_mounts:
  ~/gmmsim/gmmsim: gmmsim
  ~/gmmsim/conf: conf
  ~/gmmsim/pyproject.toml: pyproject.toml
  ~/gmmsim/constraints.txt: constraints.txt
  ~/gmmsim/README.md: README.md
  ~/gmmsim/scripts: scripts
rsync_exclude: ["**/__pycache__"]
rsync_filter: []
cluster_synced_files: []
file_mounts_sync_continuously: false

# Every key below is written out, because Ray's defaults install another version of it.
initialization_commands: []
setup_commands:
  - bash ~/gmmsim/scripts/setup
  - grep -q gmmsim/.venv ~/.bashrc || echo 'export PATH=~/gmmsim/.venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []
# `ray up` runs these again on a live cluster, so each first ends the node's earlier Ray.
head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
