#!/bin/sh
# Installs the real programs that the tests run against, on Debian 12.
# As root it installs what is missing; as another user it only says what is.
#
# adbd is in bookworm-backports alone. It and its adb are unpacked into a cache
# folder, not installed, so that no service starts and apt's sources stay as they are.
set -eu

lab=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}
tools=usr/lib/android-sdk/platform-tools
packages="adb aapt android-framework-res zipalign apksigner iproute2 mksh"
backports="adbd adb android-libbase android-libboringssl android-libcutils android-liblog android-libziparchive"

fail() {
	echo "lab/install.sh: $*" >&2
	exit 1
}

command -v dpkg-query >/dev/null || fail "this is not Debian; the tests want: $packages, and adbd"

missing=
for package in $packages; do
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
unpacked=yes
[ -x "$lab/adb34/$tools/adbd" ] && [ -x "$lab/adb34/$tools/adb" ] || unpacked=

if [ -z "$missing" ] && [ -n "$unpacked" ]; then
	echo "The lab is complete ($lab)."
	exit 0
fi
if [ "$(id -u)" != 0 ]; then
	[ -z "$missing" ] || echo "Missing packages:$missing"
	[ -n "$unpacked" ] || echo "Missing from $lab: adbd 34 and adb 34"
	echo "Nothing was installed: that takes root. Tests that need these are skipped, or fail if CI is set."
	exit 0
fi

export DEBIAN_FRONTEND=noninteractive
apt-get -qq update || echo "Some of apt's sources did not update; going on with the rest." >&2
if [ -n "$missing" ]; then
	# shellcheck disable=SC2086 # a list of words
	apt-get -qq install --no-install-recommends $missing
fi

if [ -z "$unpacked" ]; then
	# shellcheck disable=SC2016 # apt expands these
	uri=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Label: Debian' 'Component: main' | head -n 1)
	[ -n "$uri" ] || fail "apt has no source for Debian 12 (bookworm) to find its backports by"

	mkdir -p "$lab"
	work=$(mktemp -d "$lab/unpack.XXXXXX")
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work/lists/partial" "$work/cache" "$work/debs" "$work/root"
	for suite in bookworm bookworm-backports; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $suite main"
	done >"$work/sources.list"
	private_apt() {
		apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null \
			-o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User=root "$@"
	}
	private_apt update
	# shellcheck disable=SC2086 # a list of words
	(cd "$work/debs" && private_apt download -t bookworm-backports $backports \
		libprotobuf32 libbrotli1 liblz4-1 libzstd1 libusb-1.0-0)
	for deb in "$work"/debs/*.deb; do
		dpkg -x "$deb" "$work/root"
	done
	chmod 755 "$work/root"
	rm -rf "$lab/adb34"
	mv "$work/root" "$lab/adb34"
fi
echo "The lab is complete ($lab)."
