#!/bin/sh
# Installs the servers that the tests start, where they are missing and that is possible.
# The tests skip those that are still missing, except in CI.
cd "$(dirname "$0")/.." || exit 1
PATH="$PATH:$PWD/.tools/bin:$(ls -d /usr/lib/postgresql/*/bin 2>/dev/null | tr '\n' :)"

conda() {
    command -v micromamba >/dev/null || return 0
    echo "Installing $1 from conda-forge into .tools"
    if [ -d .tools/conda-meta ]; then verb=install; else verb=create; fi
    micromamba "$verb" --quiet --yes --prefix "$PWD/.tools" --channel conda-forge --override-channels "$1"
}

if ! command -v initdb >/dev/null; then
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        echo "Installing postgresql with apt-get"
        apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends postgresql
    else
        conda postgresql
    fi
fi
command -v weed >/dev/null || conda seaweedfs
exit 0
