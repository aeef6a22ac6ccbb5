#!/bin/sh
# Runs every check of the project. As root on Debian 12 it first installs all
# that it needs besides Go; elsewhere it names at the end what it had to skip.
#
#	SF_CORPUS   the folder of real captures
#	SF_LAB      where test tools are kept; ~/.cache/superfarm-lab if unset
#	SF_CHROMIUM the browser for the panel's tests; /usr/bin/chromium if unset
#	CI          if set, whatever would be skipped fails
#	RAPID_SEED  the seed of the property tests; 0 draws a new one, as `go test` does
set -eu
cd "$(dirname "$0")/.."

lint_version=2.12.2
lab=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# As sf is built. Only the race detector needs cgo.
export CGO_ENABLED=0
# Compiling is half of a first run. These are a release's flags, so that its test
# compiles little again, and memory is cheaper than the collector's time.
export GOFLAGS="${GOFLAGS:-} -trimpath -gcflags=all=-dwarf=false" GOGC=400
# The race detector slows these tenfold, and they only compute. None may use a
# generic type of sync: the linker would give its unwatched copy to all the rest.
export SF_RACE_FLAGS=
for pattern in image/... compress/flate hash/adler32 golang.org/x/image/vector modernc.org/sqlite/lib; do
	SF_RACE_FLAGS="$SF_RACE_FLAGS '-gcflags=$pattern=-race=false -d=checkptr=0 -dwarf=false'"
done
# It would also sleep for a second as each program ends.
export GORACE=atexit_sleep_ms=0
# The tests that run sf or the stand-in for Android take them from here.
export SF_BUILT="$work/built"
# A commit gets the same verdict every time.
export RAPID_SEED="${RAPID_SEED:-1}"

# step runs a check. A failure does not stop the others, so that one run shows them all.
began=$(date +%s)
failed=
step() {
	name=$1
	shift
	echo "== $name (at $(($(date +%s) - began)) s)"
	"$@" || failed="$failed, $name"
}

# racing gives a command the race detector's build, if there is a C compiler for it.
# go vet and the linter take it too, so that the tests are compiled once for all three.
racing() {
	if command -v cc >/dev/null; then
		CGO_ENABLED=1 GOFLAGS="$GOFLAGS -race $SF_RACE_FLAGS" "$@"
	else
		"$@"
	fi
}

compile_tests() { racing go list -export -test ./... >/dev/null; }

# install_linter takes conda-forge's build where it can, which saves two minutes.
install_linter() {
	if command -v micromamba >/dev/null && micromamba create -y -q -p "$1" -c conda-forge "golangci-lint=$lint_version"; then
		return
	fi
	GOBIN=$1/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
}

lint() {
	linter=golangci-lint
	if [ "$($linter version --short 2>/dev/null)" != $lint_version ]; then
		linter=$lab/lint-$lint_version/bin/golangci-lint
		[ -x "$linter" ] || install_linter "$lab/lint-$lint_version" || return
	fi
	# Its cache holds the paths of whichever checkout filled it. Once that one is
	# gone, its nolint comments cannot be read and old findings come back.
	export GOLANGCI_LINT_CACHE="$work/lint"
	racing nice -n 19 "$linter" run --allow-serial-runners ./... || return
	# Build tags hide some files from that run. What is compiled for it is never run, so it is not optimised.
	# shellcheck disable=SC2046 # a list of words
	GOOS=windows GOARCH=amd64 GOFLAGS="$GOFLAGS '-gcflags=all=-N -l -dwarf=false'" nice -n 19 "$linter" run --allow-serial-runners \
		$(racing go list -f '{{if .IgnoredGoFiles}}{{.ImportPath}}{{end}}' ./... | sed "s|^$(go list -m)|.|")
}

in_web() { (cd web && "$@"); }

# web_packages installs what web/ needs. Debian 12's own Node is too old for it, so conda-forge's is taken where that can be.
web_packages() {
	if ! node -e 'const [a, b] = process.versions.node.split("."); process.exit(a > 20 || (a == 20 && b >= 19) ? 0 : 1)'; then
		[ -d "$lab/node" ] || micromamba create -y -q -p "$lab/node" -c conda-forge nodejs=22 || {
			echo "The panel needs Node 20.19 or later; install that, or micromamba."
			return 1
		}
		PATH=$lab/node/bin:$PATH
	fi
	in_web npm ci --loglevel error
}

# The binary embeds the panel as it was committed, so that building sf takes only Go.
panel_is_fresh() {
	in_web npm run --silent build -- --logLevel warn --outDir "$work/panel" || return
	diff -rq "$work/panel" internal/panel/dist || {
		echo "internal/panel/dist is not what web/ builds; run \`npm run build\` in web/ and commit that."
		return 1
	}
}

# awaited waits for a process that ran beside other steps, and prints its log.
awaited() {
	wait "$1"
	code=$?
	cat "$2"
	return $code
}

had_cc=$(command -v cc || true)
# It mostly waits for the network and the disk, so what needs none of it goes on beside it.
lab/install.sh >"$work/install.log" 2>&1 &
installer=$!
step "go mod tidy" go mod tidy -diff
step "build" go build -o "$SF_BUILT/" ./cmd/sf ./lab/standin
[ -z "$had_cc" ] || step "build for the race detector" compile_tests
step "install" awaited "$installer" "$work/install.log"
lacking=
if [ -n "${CI:-}" ] || command -v shellcheck >/dev/null; then
	step "shellcheck" shellcheck .ci/run ./*/*.sh
else
	lacking=shellcheck
fi
if [ -n "${CI:-}" ] || [ -d "$lab/linters" ]; then
	step "the panel's packages" web_packages
	step "the panel's types" in_web npm run --silent types
	step "Biome" "$lab/linters/node_modules/.bin/biome" ci --error-on-warnings --colors=off
	step "tsc" "$lab/linters/node_modules/.bin/tsc"
	step "tsc on the panel" "$lab/linters/node_modules/.bin/tsc" -p web
	step "the panel's build" panel_is_fresh
	step "the panel's unit tests" in_web npm test --silent
else
	lacking="$lacking Biome tsc web"
fi
step "the hostile attempts, without their guards" go run ./lab/unguard
# The programs under test collect their garbage as a user's would.
unset GOGC
if [ -n "${CI:-}" ] || { [ -d "$lab/linters" ] && [ -x "${SF_CHROMIUM:-/usr/bin/chromium}" ] && command -v ffmpeg >/dev/null && command -v adb >/dev/null; }; then
	step "the panel in Chromium" in_web npm run --silent e2e
else
	lacking="$lacking web/e2e"
fi
# The benchmarks and tests that follow spend much of their time waiting. The checks
# that only read the code fill that time, at a priority that makes them give way.
GOGC=400 racing nice -n 19 go vet ./... >"$work/vet.log" 2>&1 &
vet=$!
GOGC=400 lint >"$work/lint.log" 2>&1 &
linting=$!
GOGC=400 nice -n 19 go run ./lab/typecheck darwin/arm64 windows/amd64 >"$work/typecheck.log" 2>&1 &
typecheck=$!
# It fails if a replay does, and only prints what a tap costs. As no speed is judged, it runs beside the next.
go test ./bench/flows -count=1 -vet=off -v -run='^$' -bench=. -benchtime=1x -timeout=8m >"$work/flows.log" 2>&1 &
flows=$!
# It prints the figures and judges no speed: only a start or a transfer that breaks fails it.
if [ -n "${CI:-}" ] || [ "$(id -u)" = 0 ]; then
	step "benchmarks on Docker" go test ./bench/pairs -count=1 -vet=off -v -run='^$' -bench=. -benchtime=1x -timeout=8m
else
	lacking="$lacking bench/pairs"
fi
step "benchmarks of flows" awaited "$flows" "$work/flows.log"
# These mostly compute, read files or start programs, which under the race detector takes three to ten times as long.
plain='/(bench/(match|pilot|teach)|cmd/sf(/limits)?|internal|internal/(ai/hostile|promises|simdroid/recorded)|release)$'
# shellcheck disable=SC2046 # a list of words
step "tests" go run ./lab/runtests -lacking "$lacking" -plain "$(go list ./... | grep -E "$plain")" $(go list ./... | grep -Ev "$plain")
step "go vet" awaited "$vet" "$work/vet.log"
step "golangci-lint" awaited "$linting" "$work/lint.log"
step "types on macOS and Windows" awaited "$typecheck" "$work/typecheck.log"

if [ -n "$failed" ]; then
	echo "FAIL:${failed#,}"
	exit 1
fi
