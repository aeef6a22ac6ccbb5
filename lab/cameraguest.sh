#!/bin/sh
# Tries the camera's sink for real: in a QEMU guest with Debian's kernel and no
# network card, `sf host apply` loads v4l2loopback, the daemon feeds it, and
# v4l2-ctl and ffmpeg read the frames back.
#
#	lab/cameraguest.sh [SOURCE]
#
# It builds Debian's v4l2loopback-dkms, or the checkout of v4l2loopback in SOURCE.
# The guest borrows this machine's /usr, read-only. It needs Debian on amd64 with
# qemu-system-x86, linux-headers-amd64, busybox-static, cpio, kmod, v4l-utils and
# ffmpeg, and is too slow for CI.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
lab=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}
release=$(dpkg-query -W -f '${Depends}' linux-headers-amd64 | sed 's/^linux-headers-//; s/ .*//')
kernel=$lab/cameraguest-$release

mkdir -p "$lab"
work=$(mktemp -d "$lab/cameraguest.XXXXXX")
trap 'rm -rf --one-file-system "$work"' EXIT
trap 'exit 1' INT TERM

if [ ! -d "$kernel" ]; then
	(cd "$work" && apt-get -qq download "linux-image-$release" v4l2loopback-dkms)
	for package in "$work"/*.deb; do dpkg -x "$package" "$work/unpacked"; done
	mv "$work/unpacked" "$kernel"
fi

root=$work/root
modules=$root/lib/modules/$release
mkdir -p "$modules/updates" "$root/etc" "$root/lab"
cp -r "${1:-$(echo "$kernel"/usr/src/v4l2loopback-*)}" "$work/source"
make -s -C "/lib/modules/$release/build" M="$work/source" modules >"$work/log" 2>&1 || {
	tail "$work/log" >&2
	exit 1
}
cp "$work/source/v4l2loopback.ko" "$modules/updates"
[ ! -f "$work/source/utils/v4l2loopback-ctl.c" ] || cc -I "$work/source" -o "$root/lab/v4l2loopback-ctl" "$work/source/utils/v4l2loopback-ctl.c"
for module in virtio virtio_ring virtio_pci virtio_pci_legacy_dev virtio_pci_modern_dev netfs fscache 9pnet 9pnet_virtio 9p mc videodev; do
	find "$kernel/lib/modules" -name "$module.ko" -exec cp {} "$modules" \;
done
cp "$kernel/lib/modules/$release"/modules.* "$modules"
depmod -b "$root" "$release"

cp -a /etc/alternatives /etc/ld.so.cache "$root/etc"
cp /bin/busybox "$root"
cp "$here/cameraguest-checks.sh" "$root/lab/script"
(cd "$here/.." && CGO_ENABLED=0 GOARCH=amd64 go build -o "$root/lab/sf" ./cmd/sf)
cat >"$root/init" <<'INIT'
#!/busybox sh
b=/busybox
$b mkdir -p /dev /proc /sys /usr /tmp /run
$b chmod 755 / && $b chmod 1777 /tmp
$b mount -t devtmpfs dev /dev && $b mount -t proc proc /proc && $b mount -t sysfs sys /sys
$b ip link set lo up
$b modprobe -a virtio_pci 9pnet_virtio 9p
$b mount -t 9p -o ro,trans=virtio,msize=512000,cache=loose usr /usr
$b mount --bind /lib/modules /usr/lib/modules && $b mount --bind /lab /usr/local/bin
$b mv /lib /lib.first
for dir in bin sbin lib lib64; do $b ln -s "usr/$dir" "/$dir"; done
PATH=/usr/local/bin:/usr/sbin:/usr/bin /bin/sh /lab/script >/dev/ttyS1 2>&1 && echo passed >/dev/ttyS2
$b poweroff -f
INIT
chmod 755 "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >"$work/initrd"

# The serial ports carry the kernel's messages, the script's output and its verdict.
setpriv --pdeathsig KILL qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 1 -m 1536M \
	-nodefaults -nic none -display none -no-reboot \
	-virtfs local,path=/usr,mount_tag=usr,security_model=none,readonly=on \
	-serial "file:$work/console" -serial stdio -serial "file:$work/verdict" \
	-kernel "$kernel/boot/vmlinuz-$release" -initrd "$work/initrd" \
	-append 'console=ttyS0 quiet mitigations=off panic=-1' </dev/null

grep -q passed "$work/verdict" || {
	echo "lab/cameraguest.sh: the checks did not pass. The end of the guest's console:" >&2
	tail "$work/console" >&2
	exit 1
}
