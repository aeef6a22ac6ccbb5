#!/bin/sh
# What lab/cameraguest.sh runs in its guest, as root. The daemon runs as another user.
set -eu
[ -e /lib.first ] || { echo "this is for the guest of lab/cameraguest.sh only" >&2 && exit 1; }

export SUPERFARM_HOME=/tmp/farm HOME=/tmp TERM=dumb
printf 'root:x:0:0::/tmp:/bin/sh\nann:x:1000:1000::/tmp:/bin/sh\n' >/etc/passwd
cd /tmp
ann() { setpriv --reuid 1000 --regid 1000 --clear-groups "$@"; }
say() { echo "== $*"; }
# has runs a command, shows what it said, and wants some words in that.
has() {
	words=$1 && shift
	said=$("$@" 2>&1) || true
	echo "$said"
	echo "$said" | grep -q -- "$words"
}
soon() {
	for _ in $(seq 40); do
		"$@" >/dev/null 2>&1 && return
		sleep 1
	done
	"$@"
}
# colour has ffmpeg read a frame of a device, and prints whether its middle has red, green and blue.
colour() {
	ffmpeg -nostdin -v error -f v4l2 -i "$1" -frames:v 1 -vf crop=16:16,scale=1:1 -f rawvideo -pix_fmt rgb24 - |
		od -An -tu1 | { read -r r g b && echo "rgb $((r / 128))$((g / 128))$((b / 128))"; }
}
doctor() { ann sf doctor | grep -iE 'camera|video dev'; }
serve() {
	setpriv --reuid 1000 --regid 1000 --clear-groups sf serve &
	daemon=$!
	soon ann sf ls
}

ann mkdir -m 700 farm
ann tee farm/config.yaml >/dev/null <<'YAML'
server: {port: 0}
network: {adb_port_base: 0}
adb: {server: "127.0.0.1:1", binary: /no/such/adb}
docker: {host: "unix:///no/such/docker.sock"}
automation: {fetch_helpers: false}
media: {camera: {enabled: true, slots: 10, width: 160, height: 120, fps: 5, rtmp_port: 19350}}
YAML
ffmpeg -v error -f lavfi -i color=red:s=160x120 -frames:v 1 red.png -f lavfi -i color=blue:s=160x120:r=5:d=2 -map 1 blue.mp4

say "the host is set up"
has 'not loaded' doctor
SUDO_UID=1000 sf host apply 2>&1 | grep -iE -A2 'camera|video' # binder and the like are not here
ls -ln /dev/video*
has 'may write to each' doctor
[ ! -e /lab/v4l2loopback-ctl ] || [ -e /dev/video110 ]

serve
ann sf create -n 3 --runtime sim
ann sf start all

say "a picture arrives byte for byte, in the format that was set"
ann sf camera play 1 ./red.png
soon has /dev/video101 ann sf camera status
has "'MJPG'" v4l2-ctl -d /dev/video101 --list-formats-ext
has '160x120' v4l2-ctl -d /dev/video101 --list-formats-ext >/dev/null
has '(5.000 fps)' v4l2-ctl -d /dev/video101 --list-formats-ext >/dev/null
has 'Size Image' v4l2-ctl -d /dev/video101 --get-fmt-video
ann sf camera preview 1 -o fed.jpg
v4l2-ctl -d /dev/video101 --stream-mmap=4 --stream-skip=2 --stream-count=1 --stream-to=read.jpg
cmp fed.jpg read.jpg

say "each Android has its own"
ann sf camera play 2 ./blue.mp4
has 'rgb 100' colour /dev/video101
has 'rgb 001' colour /dev/video102

say "a reader goes on across a kill of the daemon"
v4l2-ctl -d /dev/video102 --stream-mmap=4 --stream-to=long.mjpg >/dev/null 2>&1 &
reader=$!
soon test -s long.mjpg
kill -9 "$daemon"
wait "$daemon" || true
before=$(stat -c %s long.mjpg)
serve
soon sh -c "[ \$(stat -c %s long.mjpg) -gt $((before + 8000)) ]"
kill "$reader"
soon has 'rgb 001' colour /dev/video102

say "a published stream arrives, and one with a wrong key does not"
ann sf camera play 3 rtmp
publish() {
	exec ffmpeg -nostdin -v error -re -f lavfi -i color=lime:s=160x120:r=5 -c:v libx264 -preset ultrafast -g 5 -f flv "rtmp://127.0.0.1:19350/live/$1"
}
has 'authentication failed' publish wrong
has 'rgb 000' colour /dev/video103
publish "$(ann sf -q camera key)" &
soon has 'rgb 010' colour /dev/video103
ann sf camera status
say passed
