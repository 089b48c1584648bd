#!/bin/bash
# Records every rank, and leaves the report in the job's output however the job ends.
#
#   sbatch [SBATCH_OPTIONS] all-ranks.sbatch [GTWRAP_OPTIONS] ./app [ARGUMENTS...]
#
# gtwrap must be on PATH. In a copy, add your #SBATCH lines, modules and srun options.
#SBATCH --job-name=gtwrap

# On a file system that all nodes share. A job that is requeued keeps its id.
traces=gtwrap-$SLURM_JOB_ID${SLURM_RESTART_COUNT:+.$SLURM_RESTART_COUNT}

# gtbatch merges the traces with gtmerge-mpi on the job's nodes, or failing that with gtmerge.
# Keep the exec: the SIGTERM that ends a job may reach this process alone.
exec gtbatch "$traces" srun gtwrap -o "$traces/%r" "$@"
