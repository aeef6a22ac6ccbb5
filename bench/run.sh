#!/bin/sh
# Measures sf beside stock adb, and prints the tables of docs/benchmarks.md.
# It needs root, for the real adbd. Its one argument is the number of rounds.
set -eu
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
lab/install.sh
export CGO_ENABLED=0
go build -o "$work/sf" ./cmd/sf
go test -c -o "$work/bench" ./bench

set -- "$work/bench" -sf "$work/sf" -test.v -test.run='^$' -test.benchtime="${1:-15}x"
"$@" -test.bench='Version|Simulated'
lab/guest.sh "$@" -test.bench=RealAdbd
