#!/bin/bash -p
# An interpreter, its argument, and the text. The copy is unlinked at once. It is not made in /tmp,
# because an interpreter may load modules from beside it.
script() {
    slurmlink_copy=$(command -p mktemp .slurmlink.XXXXXXXX 2>/dev/null ||
        command -p mktemp ~/.slurmlink.XXXXXXXX) &&
        exec {slurmlink_file}<"$slurmlink_copy" && command -p rm "$slurmlink_copy" &&
        slurmlink_copy=/proc/$$/fd/$slurmlink_file && printf %s "$3" >"$slurmlink_copy" &&
        slurmlink_command=("$1" ${2:+"$2"} "$slurmlink_copy")
}
