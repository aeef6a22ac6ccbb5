#!/bin/sh
# Installs the real programs that the tests run against, on Debian 12.
# As root it installs what is missing; as another user, only what needs no root.
# The services that it installs are not started, now or at boot.
#
# What Debian 12 itself lacks is unpacked into a cache folder, not installed, so
# that no service starts and apt's sources stay as they are:
#   adbkit  npm's @devicefarmer/adbkit, a second adb client
#   uiautomator2  the APKs of Appium's UiAutomator2 server, from its npm package
#   mcp_node, mcp_python  MCP's conformance suite, and its SDKs for TypeScript and Python
#   acp     the Agent Client Protocol's SDK for TypeScript
#   compose Docker Compose, from conda-forge, if micromamba is there
#   kubernetes  its servers, kubelet and kubectl, with etcd and Helm, from conda-forge, if micromamba is there
#   linters Biome and TypeScript's compiler, for the panel, the JavaScript and the style sheets
#   ollama-*, llama.cpp-*  two model servers, from conda-forge, if micromamba is there
#   model   SmolLM2-135M-Instruct, for them to serve
#   adb34   adbd and adb 34, from bookworm-backports
#   guest   a kernel for guest.sh, from trixie-backports; only on an x86-64
#           machine whose own kernel cannot confine adbd
set -eu

lab=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}
packages="adb aapt android-framework-res zipalign apksigner iproute2 mksh shellcheck gcc libc6-dev"
packages="$packages iptables nftables openvpn wireguard-go wireguard-tools tcpdump busybox-static"
packages="$packages squid tinyproxy-bin microsocks openssl docker-registry"
packages="$packages zstd xfsprogs acl attr containernetworking-plugins"
packages="$packages age chromium ffmpeg fonts-dejavu-core"
packages="$packages python3-venv curl git man-db bash-completion"
# Docker's own packages conflict with Debian's.
command -v dockerd >/dev/null || packages="$packages docker.io"
command -v systemd-analyze >/dev/null || packages="$packages systemd"
command -v npm >/dev/null || packages="$packages nodejs npm"
parts=adb34
if [ ! -e /proc/sys/net/vsock/child_ns_mode ] && [ "$(uname -m)" = x86_64 ]; then
	packages="$packages qemu-system-x86 xz-utils"
	parts="$parts guest"
fi

fail() {
	echo "lab/install.sh: $*" >&2
	exit 1
}

# private_apt runs an apt program on a list of sources of our own.
private_apt() {
	program=$1
	shift
	"$program" -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=/dev/null \
		-o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User=root "$@"
}

# use_suites points private_apt at suites of the mirror that the machine uses.
use_suites() {
	# shellcheck disable=SC2016 # apt expands this
	uri=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Label: Debian' 'Component: main' | head -n 1)
	[ -n "$uri" ] || fail "apt has no source for Debian 12 (bookworm) to find its backports by"
	for suite; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $suite main"
	done >"$work/sources.list"
	mkdir -p "$work/lists/partial" "$work/cache"
	private_apt apt-get update
}

# unpack downloads packages and unpacks them into the folder that comes first.
unpack() {
	folder=$1
	shift
	private_apt apt-get download "$@"
	for deb in *.deb; do
		dpkg -x "$deb" "$folder"
		rm "$deb"
	done
}

make_adb34() {
	use_suites bookworm bookworm-backports
	unpack adb34 -t bookworm-backports adbd adb android-libbase android-libboringssl android-libcutils \
		android-liblog android-libziparchive libprotobuf32 libbrotli1 liblz4-1 libzstd1 libusb-1.0-0
}

# add_module gives the guest a module, after those it needs, unless it is built in.
add_module() {
	! grep -qx "$1" guest/modules/order || return 0
	file=$(find kernel -name "$(echo "$1" | tr _- '??').ko.xz" | head -n 1)
	[ -n "$file" ] || return 0
	xz -dc "$file" >"guest/modules/$1"
	for needed in $(tr '\0' '\n' <"guest/modules/$1" | sed -n 's/^depends=//p' | tr , ' '); do
		add_module "$needed"
	done
	echo "$1" >>guest/modules/order
}

make_guest() {
	use_suites trixie-backports
	# shellcheck disable=SC2046 # a list of words
	unpack kernel $(private_apt apt-cache depends --recurse --important linux-image-amd64 |
		grep -E '^linux-(image|binary|modules)-[0-9]')
	mkdir -p guest/modules
	: >guest/modules/order
	cp "$(find kernel -type f -name 'vmlinuz*' | head -n 1)" guest/vmlinuz
	for module in virtio_pci 9pnet_virtio 9p overlay vsock; do
		add_module "$module"
	done
}

make_linters() {
	npm install --prefix linters --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error @biomejs/biome@2.6.11 typescript@7.1.2
}

make_adbkit() {
	npm install --prefix adbkit --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error @devicefarmer/adbkit@3.3.9
}

make_mcp_node() {
	npm install --prefix mcp_node --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error \
		@modelcontextprotocol/conformance@0.1.16 @modelcontextprotocol/sdk@1.32.3
}

make_acp() {
	npm install --prefix acp --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error @agentclientprotocol/sdk@2.14.0
}

# Only its python is used, which works wherever the folder is moved.
make_mcp_python() {
	python3 -m venv mcp_python
	mcp_python/bin/python -m pip install --quiet --disable-pip-version-check --only-binary :all: mcp==2.4.1
}

make_compose() {
	micromamba create -y -q -p "$PWD/prefix" --override-channels -c conda-forge --no-deps docker-compose=5.5.1 >/dev/null
	mkdir compose
	cp "$(find prefix -type f -name docker-compose | head -n 1)" compose
}

make_kubernetes() {
	micromamba create -y -q -p "$PWD/prefix" --override-channels -c conda-forge --no-deps \
		kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 kubernetes-helm=4.1.3 >/dev/null
	mkdir kubernetes
	(cd prefix/bin && mv etcd helm kube-apiserver kube-controller-manager kube-proxy kube-scheduler kubectl kubelet ../../kubernetes)
}

make_uiautomator2() {
	mkdir uiautomator2
	mv "$(npm pack --ignore-scripts --no-update-notifier --silent appium-uiautomator2-server@10.6.6)" uiautomator2/package.tgz
	tar -xzf uiautomator2/package.tgz package/apks
	mv package/apks/*.apk uiautomator2
}

make_model() {
	python3 -m venv client
	client/bin/pip install -q --disable-pip-version-check huggingface_hub==2.8.0
	cat >sums <<-EOF
		8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a  config.json
		87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013  generation_config.json
		2b7379f3ae813529281a5c602bc5a11c1d4e0a99107aaa597fe936c1e813ca52  special_tokens_map.json
		9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c  tokenizer.json
		4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df  tokenizer_config.json
		5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c  model.safetensors
	EOF
	# shellcheck disable=SC2046 # a list of words
	client/bin/hf download --quiet HuggingFaceTB/SmolLM2-135M-Instruct $(cut -d ' ' -f 3 sums) --local-dir model >/dev/null
	(cd model && sha256sum --quiet -c ../sums)
}

# add_server installs NAME=VERSION in place, since a conda prefix cannot be moved.
# Each has its own, because Ollama fails on llama.cpp's libraries.
# Its history is written last, so a prefix with none was interrupted.
add_server() {
	prefix=$lab/$(echo "$1" | tr '=' -)
	[ ! -s "$prefix/conda-meta/history" ] || return 0
	rm -rf "$prefix"
	micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$1=cpu*" >/dev/null || {
		rm -rf "$prefix"
		return 1
	}
}

# add makes the parts that the cache lacks. A part appears there only when whole.
add() {
	for part; do
		[ ! -d "$lab/$part" ] || continue
		mkdir -p "$lab"
		(
			cd "$lab"
			work=$(mktemp -d "$PWD/unpack.XXXXXX")
			trap 'rm -rf "$work"' EXIT
			cd "$work"
			"make_$part"
			mv "$part" ..
		)
	done
}

# install_idle installs packages, and keeps their services from starting.
install_idle() (
	policy=/usr/sbin/policy-rc.d
	if [ ! -e $policy ]; then
		trap 'rm -f $policy' EXIT
		trap 'exit 130' INT TERM
		printf '#!/bin/sh\nexit 101\n' >$policy
		chmod +x $policy
	fi
	DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0 install --no-install-recommends "$@"
	for package; do
		case $package in
		docker.io) units="docker.service docker.socket containerd.service" ;;
		squid | openvpn | docker-registry) units=$package.service ;;
		*) continue ;;
		esac
		# shellcheck disable=SC2086 # a list of words
		[ ! -d /run/systemd/system ] || systemctl disable $units
	done
)

absent_packages() {
	for package in $packages; do
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || printf ' %s' "$package"
	done
}

absent_parts() {
	for part in $parts adbkit linters uiautomator2 mcp_node mcp_python acp; do
		[ -d "$lab/$part" ] || printf ' %s' "$part"
	done
}

# shellcheck disable=SC2046,SC2086 # lists of words
if [ "$(id -u)" = 0 ] && grep -qsx VERSION_CODENAME=bookworm /etc/os-release && [ -n "$(absent_packages)$(absent_parts)" ]; then
	apt-get -qq update || echo "Some of apt's sources did not update; going on with the rest." >&2
	install_idle $(absent_packages)
	add $parts
fi
if command -v npm >/dev/null; then
	add adbkit linters uiautomator2 mcp_node acp
fi
if python3 -c 'import ensurepip' 2>/dev/null; then
	add mcp_python
fi
if command -v micromamba >/dev/null; then
	add compose kubernetes
fi
servers=
if ! command -v micromamba >/dev/null || ! python3 -c 'import ensurepip' 2>/dev/null; then
	servers="they need micromamba and Python's venv"
elif add_server ollama=0.24.0 && add_server llama.cpp=9222; then
	add model
else
	servers="micromamba could not install them"
fi

absent=$(absent_packages)$(absent_parts)
if [ -z "$absent$servers" ]; then
	echo "The lab is complete ($lab)."
else
	[ -z "$absent" ] || echo "The lab lacks what only root on Debian 12 can install:$absent"
	[ -z "$servers" ] || echo "The lab lacks the model servers: $servers."
	echo "Tests that need any of it are skipped, or fail if CI is set."
fi
