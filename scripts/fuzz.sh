#!/bin/sh
# Runs each fuzz target in turn, and names those that found something.
#
#	scripts/fuzz.sh [TIME [PATTERN]]
#
# TIME is for each target, 5m if left out. PATTERN picks targets by "FOLDER NAME",
# as in 'android/adb|FuzzCron'. Go keeps a failing input in the package's
# testdata/fuzz, where it is a test from then on: commit it with the fix.
set -eu
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# fuzz watches the coverage of our own packages only. `go test -fuzz` watches every
# library's too, and so tries about a fifth as many inputs. It would also spend up
# to a minute on shrinking each input that reaches new code.
fuzz() (
	cache=$(go env GOCACHE)/fuzz/$(go list "./$1")
	go test -c -vet=off -gcflags="$(go list -m)/...=-d=libfuzzer" -o "$work/test" "./$1" && cd "$1" &&
		"$work/test" -test.run='^$' -test.fuzz="^$2\$" -test.fuzztime="$3" -test.fuzzminimizetime=20x -test.fuzzcachedir="$cache"
)

failed=
for target in $(git grep -Eo '^func Fuzz\w+' -- '*_test.go' | sed -E 's|/[^/]*:func | |' | grep -E "${2:-.}" | tr ' ' :); do
	folder=${target%:*} name=${target#*:}
	if said=$(fuzz "$folder" "$name" "${1:-5m}" 2>&1); then
		echo "ok   $folder $name: $(echo "$said" | grep execs: | tail -n 1)"
	else
		echo "$said" | grep -v '^fuzz: '
		echo "FAIL $folder $name"
		failed="$failed $target"
	fi
done
if [ -n "$failed" ]; then
	echo "FAIL:$failed"
	exit 1
fi
