#!/bin/sh
# Copies this example to the folder given, syncs it, changes its input, and syncs again.
set -eu
mkdir "$1"
cp -R "$(dirname "$0")"/* "$1"
cd "$1"

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show stook sync
show cp next-export/people.csv next-export/positions.csv exports/
show stook sync
show stook diff hr
show stook diff hr --rows
show stook query @positions.rq
