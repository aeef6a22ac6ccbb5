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

failed=
for target in $(git grep -Eo '^func Fuzz\w+' -- '*_test.go' | sed -E 's|/[^/]*:func | |' | grep -E "${2:-.}" | tr ' ' :); do
	folder=${target%:*} name=${target#*:}
	# Left alone, Go spends up to a minute on shrinking each input that reaches new code.
	if said=$(go test "./$folder" -vet=off -run='^$' -fuzz="^$name\$" -fuzztime="${1:-5m}" -fuzzminimizetime=20x 2>&1); then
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
