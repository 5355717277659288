#!/bin/sh
# Installs the servers that the tests start, where they are missing and that is possible.
# The tests skip those that are still missing, except in CI.
cd "$(dirname "$0")/.." || exit 1
PATH="$PATH:$PWD/.tools/bin:/usr/sbin:$(ls -d /usr/lib/postgresql/*/bin 2>/dev/null | tr '\n' :)"

conda() {
    command -v micromamba >/dev/null || return 0
    echo "Installing $1 from conda-forge into .tools"
    if [ -d .tools/conda-meta ]; then verb=install; else verb=create; fi
    micromamba "$verb" --quiet --yes --prefix "$PWD/.tools" --channel conda-forge --override-channels "$1"
}

debian() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 1
    echo "Installing $1 with apt-get"
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $1
}

command -v initdb >/dev/null || debian postgresql || conda postgresql
command -v nats-server >/dev/null || debian nats-server || conda nats-server
command -v virtuoso-t >/dev/null || debian virtuoso-opensource-7-bin
command -v mariadbd >/dev/null || debian "mariadb-server-core mariadb-client-core"
command -v chromium >/dev/null || debian "chromium fonts-liberation"
command -v weed >/dev/null || conda seaweedfs
command -v grpcurl >/dev/null || conda grpcurl
command -v etcd >/dev/null || conda etcd
command -v kube-apiserver >/dev/null || conda kubernetes-server
command -v kubectl >/dev/null || conda kubernetes-client
command -v docker-compose >/dev/null || conda docker-compose
exit 0
