#!/bin/sh
# Stands in for Android's init in hostguest-checks.sh, and does only what can reach
# the host, in the same order: the first stage, then the script's write, copy,
# chmod and bind commands, then the write that init must be able to read back.
[ $$ = 1 ] || exit 1

mount -t proc -o hidepid=2,gid=3009 proc /proc
chmod 0440 /proc/cmdline
echo 2 >/proc/sys/kernel/kptr_restrict

while read -r command a b c d; do
	case $command:$a in
	write:/proc/sys/* | write:/dev/.* | write:/proc/sysrq-trigger) printf %b "$b" >"$a" ;;
	copy:/proc/* | copy:/sys/*) [ -e "$a" ] && cat "$a" >"$b" ;;
	chmod:*) chmod "$a" "$b" ;;
	mount:none) [ "$d" = bind ] && mount -o bind "$b" "$c" ;;
	esac
done </system/etc/init/hw/init.rc 2>/dev/null

echo 32 >/proc/sys/vm/mmap_rnd_bits
[ "$(cat /proc/sys/vm/mmap_rnd_bits)" = 32 ]
