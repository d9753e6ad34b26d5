# An on-demand head, and spot workers that come and go. Never launched: see docs/cluster.md.
# Fill in YOUR_AMI with Ubuntu 24.04's image in your region, which this prints:
#   aws ssm get-parameter --region us-west-2 --query Parameter.Value --output text --name \
#     /aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
# This machine needs boto3, and gmmsim's `cluster` extra. `ray up` creates a role, a key pair and a
# security group open to SSH, so you need the right to. The head gets AmazonEC2FullAccess and
# AmazonS3FullAccess. The workers get no rights, since they never touch the store.
cluster_name: gmmsim
auth_mode: token
max_workers: 16
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false
auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # no trial can take the driver's memory
    node_config:
      InstanceType: m6i.xlarge
      # Not resolve:ssm:, which the role that Ray gives the head may not read.
      ImageId: &ubuntu YOUR_AMI
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 100}}
  spot:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 32}
    node_config:
      InstanceType: c6a.8xlarge
      ImageId: *ubuntu
      InstanceMarketOptions: {MarketType: spot}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 30}}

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
  - cloud-init status --wait || true  # a new machine's own apt holds the locks
  - sudo apt-get update -qq && sudo DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -o DPkg::Lock::Timeout=300 install -y -qq python3-venv
  - bash ~/gmmsim/scripts/setup cluster s3
  - grep -q gmmsim/.venv ~/.bashrc || echo 'export PATH=~/gmmsim/.venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands:
  - ~/gmmsim/.venv/bin/pip install --quiet boto3  # for the autoscaler
  - sudo install -d -o $USER /data
worker_setup_commands: []
# `ray up` runs these again on a live cluster, so each first ends the node's earlier Ray.
head_start_ray_commands:
  - ray stop
  # Jobs inherit the variables, and so may write a bucket with the role that Ray gives the head.
  # The region is the provider's, above.
  - ulimit -n hard; AWS_REGION=us-west-2 GMMSIM_INSTANCE_ROLE=1 ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n hard; ray start --address=$RAY_HEAD_IP:6379
