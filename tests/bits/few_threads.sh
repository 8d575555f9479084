#!/bin/bash
# OpenMP may give fewer threads than were asked for. Every command then gives the same bits.
# shellcheck source=tests/support/jobs.sh
source "$SHARDFIT_SOURCE/tests/support/jobs.sh"

stages=(--set "job.stages=stats,quantiles,covariance,linear,trees")
sums=(mixed.ini --set "job.stages=stats,covariance,linear" --set validation.fraction=
    --set linear.incomplete= --set input.exclude=shifted)
wide=(run wide.ini --set "job.stages=covariance,linear" --set covariance.components=2)

# all_commands FOLDER THREADS [NAME=VALUE...]
all_commands() {
    local to=$1 run=(expect 0 on "1x$2" "${@:3}")
    "${run[@]}" run mixed.ini "${stages[@]}" --set "output.file=$to/run.h5"
    "${run[@]}" check mixed.ini "${stages[@]}"
    "${run[@]}" predict "$to/run.h5" mixed -o "$to/predictions.h5"
    "${run[@]}" update "${sums[@]}" --set "output.file=$to/update.h5" \
        --set input.files=mixed/part-00000.h5
    "${run[@]}" update "${sums[@]}" --set "output.file=$to/update.h5"
    "${run[@]}" merge "$to/update.h5" -o "$to/merge.h5"
    "${run[@]}" generate -o "$to/generated" --rows 5000 --columns 3
    "${run[@]}" import mixed.csv -o "$to/imported"
    "${run[@]}" report "$to/run.h5" -o "$to/report.html"
    "${run[@]}" "${wide[@]}" --set "output.file=$to/wide.h5"
}

mixed_job 40000 2
expect 0 "$SHARDFIT" generate -o wide --rows 1200 --columns 1030 --type float32
write_job wide
all_commands one 1

for situation in OMP_MAX_ACTIVE_LEVELS=0 OMP_THREAD_LIMIT=2 OMP_DYNAMIC=true; do
    rm -rf few
    all_commands few 3 "$situation"
    for file in {run,predictions,update,merge,{generated,imported}/part-00000}.h5; do
        same_results "one/$file" "few/$file"
    done
    same_results one/wide.h5 few/wide.h5 --delta=1e-6 --exclude-path /linear/f_value
done

situation="ranks with one thread of the two that they asked for"
expect 0 on 2x2 OMP_MAX_ACTIVE_LEVELS=0 run mixed.ini "${stages[@]}"
said "pinned thread on"
same_results one/run.h5 out.h5
