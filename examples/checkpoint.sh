#!/bin/bash
# Saves its place when time is nearly up, and goes on from there after a requeue.
#SBATCH --time=10 --signal=B:USR1@60 --requeue --open-mode=append

step=$(cat checkpoint 2>/dev/null || echo 0)
trap 'echo "$step" > checkpoint; slurmlink requeue "$SLURM_JOB_ID"; sleep 60' USR1

echo "going on from $step"
# The work here is only counting, until the first restart.
while [[ -z ${SLURM_RESTART_COUNT:-} ]]; do
    step=$((step + 1))
    sleep 0.1
done
