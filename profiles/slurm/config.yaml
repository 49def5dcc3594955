# Memory, runtime and threads are in the rules. Copy this folder, and fill in what your site needs.
executor: slurm
jobs: 200
retries: 2 # each attempt doubles the memory
latency-wait: 60
show-failed-logs: true # what a job prints does not reach this terminal
default-resources:
  disk_mb: 2000
  # slurm_account: your-account
  # slurm_partition: your-partition
# slurm-status-command: squeue # where the cluster keeps no accounts, so that sacct does not answer

# A month's steps take seconds each, so several months go to the queue as one job.
groups:
  clean_quotes: months
  imply_vols: months
  calibrate_heston: months
  fit_surfaces: months
group-components:
  months: 4

# To train on a GPU:
# set-resources:
#   train_surrogate: {gpu: 1, slurm_partition: your-gpu-partition}
