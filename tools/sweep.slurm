#!/usr/bin/env bash
# Spreads a sweep over a Slurm array. The arguments are those of `grouser sweep`, without --output:
#
#     sbatch --array=1-20 tools/sweep.slurm braking --vary vehicle.chassis.mass=1200..1800:200
#     sbatch --array=3,7 tools/sweep.slurm braking --vary vehicle.chassis.mass=1200..1800:200  # these failed
#     cat shard-*.csv > sweep.csv
#
# A resubmitted task resumes where it stopped. Running the whole sweep on the joined file
# sorts it, and fills in whatever is missing.
#SBATCH --job-name=grouser-sweep
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=500M
#SBATCH --requeue
set -euo pipefail

fail() {
    echo "error: $*" >&2
    exit 2
}

task=${SLURM_ARRAY_TASK_ID:-}
[[ -n $task ]] || fail "this is an array job; submit it with sbatch --array=1-N"
first=$SLURM_ARRAY_TASK_MIN step=${SLURM_ARRAY_TASK_STEP:-1} count=$SLURM_ARRAY_TASK_COUNT
last=${SLURM_ARRAY_TASK_MAX:-$((first + (count - 1) * step))}

# A resubmitted task cannot tell from its own array how many shards there are, so the first array records its
# first index, step and count in this file. A new layout must be a complete range that covers the shards
# already in the folder.
layout=shards.layout
if [[ ! -e $layout ]] || ! compgen -G 'shard-*.csv' >/dev/null; then
    highest=$(compgen -G 'shard-*.csv' | tr -dc '0-9\n' | sort -n | tail -n 1 || true)
    if ((last == first + (count - 1) * step && (count > 1 || first <= 1) && ${highest:-0} < count)); then
        echo "$first $step $count" >"$layout.$task"
        mv "$layout.$task" "$layout"
    elif [[ ! -e $layout ]]; then
        fail "there is no $layout here, so the first submission must be a complete range, as in --array=1-20"
    fi
fi
read -r first step count <"$layout"

shard=$(((task - first) / step))
((task >= first && (task - first) % step == 0 && shard < count)) ||
    fail "task $task is not one of the $count that $layout lists; for a new sweep, use an empty folder"
exec "${GROUSER:-grouser}" sweep "$@" --threads "${SLURM_CPUS_PER_TASK:-1}" \
    --shard "$shard/$count" --output "shard-$shard.csv"
