#!/bin/sh
# Runs a command on a kernel that can confine adbd, for tests that use lab.ADBD:
#
#	go test -exec "$PWD/lab/guest.sh" ./internal/android/adb
#
# If this machine's kernel has net.vsock.child_ns_mode, that is here. Otherwise
# it is a QEMU guest with no network card and no vsock device. The guest has the
# caller's folder and environment, and sees the machine's files read-only: what
# it writes is kept in its memory. It is emulated, so about ten times slower;
# SF_GUEST=emulated tells that to a command that measures speed. It has
# SF_GUEST_CPUS processors, by default one.
set -eu

[ ! -e /proc/sys/net/vsock/child_ns_mode ] || exec "$@"

lab=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}
if [ ! -d "$lab/guest" ]; then
	echo "lab/guest.sh: there is no guest kernel in $lab: run lab/install.sh as root" >&2
	exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
mkdir "$work/initrd"
cp -R /bin/busybox "$lab/guest/modules" "$work/initrd"

quote() { printf "'%s' " "$(printf %s "$1" | sed "s/'/'\\\\''/g")"; }
{
	export -p
	echo "export SF_GUEST=emulated"
	echo "cd $(quote "$PWD")"
	for word in exec "$@"; do quote "$word"; done
} >"$work/initrd/command"

# The serial ports carry the kernel's messages, the command's output and its exit code.
cat >"$work/initrd/init" <<'INIT'
#!/busybox sh
set -e
/busybox mkdir /bin /machine /changes /guest
/busybox --install -s /bin
for module in $(cat /modules/order); do insmod "/modules/$module"; done
mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 machine /machine
mount -t tmpfs -o size=80% changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/machine,upperdir=/changes/upper,workdir=/changes/work guest /guest
mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t devtmpfs dev /guest/dev
mkdir /guest/dev/pts /guest/dev/shm
mount -t devpts pts /guest/dev/pts
ln -s /proc/self/fd /guest/dev/fd
for fd in 0:in 1:out 2:err; do ln -s "/proc/self/fd/${fd%:*}" "/guest/dev/std${fd#*:}"; done
ip link set lo up
cp /command /guest/dev/shm/command
exec switch_root /guest /bin/sh -c '
	{ sh /dev/shm/command </dev/null 2>&1; echo $? >/dev/ttyS2; } | { stty raw <&1; cat; } >/dev/ttyS1
	busybox poweroff -f'
INIT
chmod +x "$work/initrd/init"
(cd "$work/initrd" && find . | busybox cpio -o -H newc >../initrd.cpio 2>/dev/null)

# Emulated processors spin while they wait for each other, so on a busy machine one
# is quicker than two. norandmaps lets QEMU use code again that it has translated.
setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg -cpu qemu64 -smp "${SF_GUEST_CPUS:-1}" -m 4G \
	-nodefaults -nic none -display none -no-reboot \
	-virtfs local,path=/,mount_tag=machine,security_model=none,readonly=on,multidevs=remap \
	-serial "file:$work/console" -serial stdio -serial "file:$work/code" \
	-kernel "$lab/guest/vmlinuz" -initrd "$work/initrd.cpio" \
	-append 'console=ttyS0 quiet panic=-1 mitigations=off norandmaps init_on_alloc=0' </dev/null

code=$(tr -dc 0-9 <"$work/code")
if [ -z "$code" ]; then
	echo "lab/guest.sh: the guest stopped before the command ended:" >&2
	cat "$work/console" >&2
	exit 1
fi
exit "$code"
