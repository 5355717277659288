#!/bin/sh
# Copies this example to the folder given, loads a folder into SQLite, and then lets the project load a later file.
set -eu
mkdir "$1"
cp -R "$(dirname "$0")"/* "$1"
cd "$1"
python3 -c 'import sqlite3; sqlite3.connect("breeding.db").executescript(open("schema.sql").read())'

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

show stook load -c sqlite:///breeding.db -d incoming --maps maps
printf '\nA later file has a misspelt name, so none of it is loaded.\n'
show stook load -c sqlite:///breeding.db -i later/extra.marker --maps maps -o out || test $? = 1
show cat out/rejects_extra.marker

printf '\nIt is mended, and dropped in the folder of the project.\n'
sed s/Mixd/Mixed/ later/extra.marker > incoming/extra.marker
show stook sync
