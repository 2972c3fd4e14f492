#!/bin/sh
# One campaign of `tgdb fuzz` as a Slurm job array, a shard for each task:
#
#     sbatch --array=1-32 scripts/fuzz-array.sh --on cpu --count 1000000 -o found
#
# The same `tgdb fuzz` command afterwards sums up the folder. A task that is requeued, or submitted
# again, goes on from its log. TGDB names the program, if it is not on PATH.
#SBATCH --job-name=tgdb-fuzz
#SBATCH --output=tgdb-fuzz-%A-%a.out
#SBATCH --requeue
set -u

if [ -z "${SLURM_ARRAY_TASK_ID:-}" ]; then
    echo "usage: sbatch --array=1-N $0 FLAGS OF TGDB FUZZ" >&2
    exit 2
fi
shard=$(((SLURM_ARRAY_TASK_ID - ${SLURM_ARRAY_TASK_MIN:-1}) / ${SLURM_ARRAY_TASK_STEP:-1} + 1))

"${TGDB:-tgdb}" fuzz --shard "$shard/$SLURM_ARRAY_TASK_COUNT" -j "${SLURM_CPUS_PER_TASK:-1}" "$@"
status=$?
# Findings are what a campaign is for, and no failure of the job.
[ "$status" -eq 1 ] || exit "$status"
