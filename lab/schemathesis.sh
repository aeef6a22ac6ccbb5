#!/bin/sh
# Sends generated requests to every route of /api/openapi.json, with Schemathesis.
# It fails on a 500, a crash, a task that ends with `internal`, or an answer that
# the document does not describe.
#
#	lab/schemathesis.sh [OPTION...]    # those of `schemathesis run`, such as --seed 7
#
# Generated input names hosts, paths and programs. So the daemon and Schemathesis
# run as nobody, with only loopback, and with a /run and a /tmp of their own.
# It needs Linux, root or sudo, and Debian's python3-venv, and is too slow for CI.
set -eu

version=4.32.5

case ${1:-} in
--enclose) # as root, in the new namespaces
	work=$2 venv=$3
	shift 3
	ip link set lo up
	mount -t tmpfs -o mode=755 none /run
	mkdir /run/venv /run/work
	mount --bind -o ro "$venv" /run/venv
	mount -t tmpfs -o size=2g,uid=65534 none /run/work
	cp -r "$work"/. /run/work
	chown -R 65534:65534 /run/work
	[ ! -f /etc/resolv.conf ] || mount --bind /dev/null /etc/resolv.conf
	for shared in /tmp /var/tmp /dev/shm; do mount -t tmpfs none "$shared"; done
	cd /run/work
	exec setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs \
		env -i PATH=/usr/bin:/bin HOME=/run/work/user LANG=C.UTF-8 sh ./schemathesis.sh --run "$@"
	;;
--run) # as nobody. The daemon ends with this shell, the first process of its namespace.
	shift
	mkdir user files
	cat >home/config.yaml <<-EOF
		android: {runtime: sim}
		network: {adb_port_base: 0, vpn: {public_ip_url: "http://127.0.0.1:1"}}
		adb: {server: "127.0.0.1:1", binary: /no/such/adb}
		docker: {host: "unix:///no/such/docker.sock"}
		automation: {fetch_helpers: false, step_timeout: 1, attention_timeout: 5}
		performance: {start_stagger_seconds: 0}
		server: {login_attempts_per_minute: 100000}
		tasks: {keep: 100000}
		workdirs: {files: {path: /run/work/files, write: true, binary: true}}
		ai: {notify: false, default_model: local, models: {local: {provider: openai, model: m, base_url: "http://127.0.0.1:1"}}}
	EOF
	./sf serve --home home --port 7700 >daemon.out 2>&1 &
	daemon=$!
	until [ -f home/run/daemon.json ]; do
		kill -0 "$daemon" || { cat daemon.out && exit 1; }
		sleep 0.2
	done
	status=0
	# A video has no end, and a helper comes from the internet. The hooks judge
	# the statuses from 500 up, of which the API has several on purpose.
	SCHEMATHESIS_HOOKS=schemathesis_hooks.py /run/venv/bin/python -m schemathesis.cli run http://127.0.0.1:7700/api/openapi.json \
		--header "Authorization: Bearer $(cat home/secrets/api-token)" \
		--exclude-operation-id mjpeg --exclude-operation-id fetch-helper \
		--checks no_internal_error,status_code_conformance,content_type_conformance,response_schema_conformance \
		--phases coverage,fuzzing --max-examples 30 --seed 1 --no-shrink --continue-on-failure --request-timeout 60 \
		--generation-with-security-parameters false --suppress-health-check all --warnings off "$@" || status=1
	if ! kill -0 "$daemon" || grep -a -A 30 'panic\|^fatal error' daemon.out; then
		echo "the daemon has crashed"
		status=1
	fi
	# The hooks write it last, so without it they have failed.
	if ! cat faults || [ -s faults ]; then status=1; fi
	exit "$status"
	;;
esac

here=$(cd "$(dirname "$0")" && pwd)
venv=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}/schemathesis-$version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM

if [ ! -x "$venv/bin/schemathesis" ]; then
	# The system's Python, since the user nobody must be able to run it.
	(umask 022 && /usr/bin/python3 -m venv "$venv" && "$venv/bin/pip" install --quiet "schemathesis==$version")
fi
if [ -n "${SF_BUILT:-}" ]; then
	cp "$SF_BUILT/sf" "$work"
else
	(cd "$here/.." && go build -o "$work" ./cmd/sf)
fi
cp "$here/schemathesis.sh" "$here/schemathesis_hooks.py" "$here/../examples/apps/coffee.yaml" "$work"
# The homes that earlier releases wrote have an app, a picture, recordings and a program.
mkdir "$work/home" "$work/stock"
tar -xzf "$here/../internal/daemon/testdata/home-0.5.0.tar.gz" -C "$work/stock" apps media
tar -xzf "$here/../internal/daemon/testdata/home-0.3.0.tar.gz" -C "$work/stock" automation/datasets automation/programs

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo unshare --net --mount --ipc --pid --mount-proc --kill-child sh "$here/schemathesis.sh" --enclose "$work" "$venv" "$@"
