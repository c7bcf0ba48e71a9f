#!/bin/sh
# Stands before a program that dpkg runs. /run/lab-hold/PROGRAM has the number of the call at which to wait.
program=${0##*/} folder=/run/lab-hold
if [ -e "$folder/$program" ] && [ "$1" != --control ] && echo >>"$folder/calls" &&
    [ "$(wc -l <"$folder/calls")" = "$(cat "$folder/$program")" ]; then
    # The processes above this one, innermost first, for a test to kill by id.
    pid=$$
    while [ "$pid" -gt 1 ]; do
        echo "$pid $(cat "/proc/$pid/comm")"
        pid=$(sed -n 's/^PPid:\s*//p' "/proc/$pid/status")
    done >"$folder/processes"
    mv "$folder/$program" "$folder/held"
    while [ -e "$folder/held" ]; do sleep 0.1; done
fi
PATH=${PATH#*:} exec "$program" "$@"
