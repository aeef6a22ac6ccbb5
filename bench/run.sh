#!/bin/sh
# Measures sf beside stock adb and on Docker, and prints the tables of docs/benchmarks.md.
# It needs root. Arguments are passed on to the benchmarks beside adb, such as
# -devices=10, -mib=1 or -test.benchtime=3x (three rounds).
set -eu
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
lab/install.sh
export CGO_ENABLED=0
go build -o "$work/sf" ./cmd/sf
go test -c -o "$work/bench" ./bench

"$work/bench" -sf "$work/sf" -test.v -test.run='^$' -test.bench='Version|Flow|Simulated' -test.benchtime=21x "$@"
"$work/bench" -sf "$work/sf" -test.run='^$' -test.bench='Matrix|Search' -test.benchtime=21x
"$work/bench" -sf "$work/sf" -test.run='^$' -test.bench=LargeApp -test.benchtime=1x "$@"
go test ./bench/flows -count=1 -v -run='^$' -bench=Tap -benchtime=15x
go test ./bench/flows -count=1 -v -run='^$' -bench=Replays -benchtime=1x
go test ./bench/live -count=1 -v -run='^$' -bench=Frames -benchtime=1x
go test ./bench/scale -count=1 -run='^$' -bench='Scale/androids=10+$' -benchtime=1x -timeout=20m
bench/mcp/run.sh
(cd web && npm ci && SF_BUILT=$work npm run bench && SF_BUILT=$work npm run e2e -- --grep 'first load')
go test ./bench/pairs -count=1 -v -bench=. -benchtime=15x -timeout=30m
go test ./bench/pairs -count=1 -v -run='^$' -bench=Backup -benchtime=5x -timeout=30m -backup-mb=2000
go test ./bench/live -count=1 -run='^$' -bench=Frames -benchtime=1x
# Under emulation a round takes most of a minute.
SF_GUEST_CPUS=${SF_GUEST_CPUS:-2} lab/guest.sh \
	"$work/bench" -sf "$work/sf" -test.v -test.run='^$' -test.bench=RealAdbd -test.benchtime=5x "$@"
