# Jobs that slurmlink has folded. Below is a line for each task, and then one for each script.
slurmlink_line() {
    mapfile -t -s $((slurmlink_head + $1)) -n 1 slurmlink_text <"$0" && eval "${slurmlink_text[0]}"
}
# A script's number, the directory, input, output, error and name, how many words for env follow,
# and after those the script's arguments. An empty word is the default.
task() {
    slurmlink_out=${4:-slurm-${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID.out}
    slurmlink_err=${5:-$slurmlink_out}
    cd -- "${2:-$slurmlink_directory}" &&
        { ((slurmlink_appends)) || { : >"$slurmlink_out" && : >"$slurmlink_err"; }; } &&
        exec >>"$slurmlink_out" 2>>"$slurmlink_err" <"${3:-/dev/null}" &&
        slurmlink_line $((slurmlink_tasks + $1)) && unset OLDPWD "${!SLURM_ARRAY_@}" &&
        exec /usr/bin/env "${@:8:$7}" "SLURM_JOB_NAME=$6" "${slurmlink_command[@]}" "${@:8+$7}"
}
