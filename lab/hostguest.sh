#!/bin/sh
# Tries `sf host apply` and `sf service` for real, in a QEMU guest with Debian 12's
# own kernel, systemd and Docker, and no network card. Run it as root:
#
#	lab/hostguest.sh [SCRIPT [FILE...]]
#
# The guest runs SCRIPT, by default hostguest-checks.sh, as root at each boot, and
# finds sf, the stand-in and the FILEs in /lab. What it writes is gone at power-off.
# It needs debootstrap and qemu-system-x86, and takes too long for CI: the guest
# is emulated, and the first run downloads Debian from $SF_DEBIAN_MIRROR or from
# debootstrap's own mirror.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
lab=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}
guest=$lab/hostguest
packages=linux-image-amd64,systemd-sysv,dbus,dbus-user-session,libpam-systemd,udev,kmod,sudo,procps,iproute2
packages=$packages,docker.io,apparmor,busybox-static,curl,openssl,xz-utils,linux-kbuild-6.1

mkdir -p "$lab"
work=$(mktemp -d "$lab/hostguest.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
trap 'exit 1' INT TERM

make_guest() {
	root=$work/root
	unshare --mount debootstrap --variant=minbase --include="$packages" bookworm "$root" \
		${SF_DEBIAN_MIRROR:+"$SF_DEBIAN_MIRROR"} >"$work/log" 2>&1 || {
		tail "$work/log" >&2
		exit 1
	}
	rm "$root"/var/cache/apt/archives/*.deb
	chroot "$root" useradd --create-home --groups docker --shell /bin/sh ann
	echo 'ann ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/ann"
	echo guest >"$root/etc/hostname"
	echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
	: >"$root/etc/resolv.conf"
	mkdir "$root/lab"
	echo 'lab /lab 9p ro,trans=virtio,msize=512000 0 0' >"$root/etc/fstab"
	cat >"$root/etc/systemd/system/lab.service" <<'UNIT'
[Unit]
After=docker.service systemd-user-sessions.service
RequiresMountsFor=/lab
SuccessAction=poweroff
FailureAction=poweroff
[Service]
ExecStart=/bin/sh /lab/script
StandardOutput=tty
TTYPath=/dev/ttyS1
UNIT
	ln -s ../lab.service "$root/etc/systemd/system/multi-user.target.wants/"
	mkdir "$work/guest"
	cp -L "$root/vmlinuz" "$root/initrd.img" "$work/guest"
	mke2fs -q -t ext4 -d "$root" "$work/guest/disk" 8G >/dev/null
	mv "$work/guest" "$guest"
}

[ -d "$guest" ] || make_guest

mkdir -m 755 "$work/lab"
cp "${1:-$here/hostguest-checks.sh}" "$work/lab/script"
[ $# -le 1 ] || { shift && cp "$@" "$work/lab"; }
cp "$here/hostguest-init.sh" "$work/lab"
for program in cmd/sf lab/hostguest lab/standin; do
	[ -e "$work/lab/${program#*/}" ] || (cd "$here/.." && CGO_ENABLED=0 GOARCH=amd64 go build -o "$work/lab" "./$program")
done

# The serial ports carry the kernel's messages, the script's output and its verdict.
setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 1 -m 3G \
	-nodefaults -nic none -display none \
	-drive "file=$guest/disk,format=raw,if=virtio,snapshot=on" \
	-virtfs "local,path=$work/lab,mount_tag=lab,security_model=none,readonly=on" \
	-serial "file:$work/console" -serial stdio -serial "file:$work/verdict" \
	-kernel "$guest/vmlinuz" -initrd "$guest/initrd.img" \
	-append 'root=/dev/vda rw console=ttyS0 quiet mitigations=off norandmaps init_on_alloc=0 systemd.default_timeout_start_sec=900' </dev/null

grep -q passed "$work/verdict" || {
	echo "lab/hostguest.sh: the script did not pass. The end of the guest's console:" >&2
	tail "$work/console" >&2
	exit 1
}
