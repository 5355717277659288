#!/bin/sh
# Copies this example to the folder given, syncs it, changes its input, syncs again, and settles a doubtful link.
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
show stook search quillfeather
show stook annotate --details --text "Slow light in cold gases"

printf '\nA second F. Oakenshale joins, so that a grant has a doubtful investigator.\n'
echo "108,Finn,Oakenshale,finn@example.edu" >> exports/people.csv
show stook sync
show stook review
show stook review accept ex:investigator-f08 ex:person-106
show stook sync
show stook why ex:investigator-f08

printf '\nThe authors of PubMed articles were matched to the staff. A SPARQL server is ready to be sent both.\n'
show stook query @authors.rq
show stook status

printf '\nA backup is restored into an empty folder, which then has every version.\n'
show stook backup backup.tar.gz
show stook -p restored restore backup.tar.gz
show stook -p restored verify store
show stook gc

printf "\nTo see all this in the console: stook -p '%s' serve\n" "$1"
