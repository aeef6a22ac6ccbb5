#!/bin/sh
# What hostguest.sh runs in its guest, as root, at each of two boots.
# shellcheck disable=SC2016,SC2317 # commands are quoted for ann's shell, and called through check
if [ "$(cat /etc/hostname)" != guest ] || [ "$0" != /lab/script ]; then
	echo "This changes the machine that it runs on: run lab/hostguest.sh." >&2
	exit 1
fi
# On a terminal sf would draw its progress.
if [ -t 1 ]; then
	sh "$0" 2>&1 | cat
	exit
fi
PATH=/usr/local/bin:/usr/sbin:/usr/bin

# check NAME COMMAND... notes a command that fails, and carries on.
check() {
	name=$1
	shift
	if "$@"; then echo "ok    $name"; else echo "FAIL  $name" | tee -a /root/failures; fi
}
# ann runs a command line as the farm's user.
ann() { runuser -l ann -c "PATH=\$HOME/\"b%in 'x\":\$PATH; $1"; }
exits() {
	code=$1
	shift
	"$@"
	[ $? = "$code" ]
}
says() {
	pattern=$1
	shift
	"$@" 2>&1 | tee /tmp/said
	grep -q -- "$pattern" /tmp/said
}
# settings prints the kernel's settings, without its counters.
settings() { sysctl kernel vm abi 2>/dev/null | grep -vE '^kernel\.(random\.|ns_last_pid|pty\.nr|tainted)'; }
# changed prints the names of those that are not as in /root/own.
changed() { settings | diff /root/own - | sed -n 's/^> \([^ ]*\).*/\1/p' | xargs; }
# soon repeats a command until it succeeds, for two minutes or so.
soon() {
	for _ in $(seq 120); do
		"$@" >/dev/null 2>&1 && return
		sleep 1
	done
	return 1
}
nothing_pending() { ann 'sf host plan --boot' >/tmp/said && ! grep -v '^\(done\| \)' /tmp/said; }

prepared() {
	check "96 binder nodes are open to all" [ "$(find /dev -name 'binder*' -type c -perm 666 | wc -l)" = 96 ]
	check "netd's modules are loaded" grep -q '^xt_bpf ' /proc/modules
	check "a limit is raised" [ "$(sysctl -n fs.inotify.max_user_instances)" = 8192 ]
	check "a higher limit is kept" [ "$(sysctl -n net.ipv4.neigh.default.gc_thresh3)" = 99999 ]
	check "KSM runs" grep -qx 1 /sys/kernel/mm/ksm/run
	check "swappiness is set" [ "$(sysctl -n vm.swappiness)" = 100 ]
	check "swap is on zram, with zstd" says 'zstd.*SWAP' zramctl
	check "the relay's folder is ann's" [ "$(stat -c '%U %a' /run/superfarm/venus)" = "ann 700" ]
	check "nothing is left to do" nothing_pending
}

host_commands() {
	echo net.ipv4.neigh.default.gc_thresh3=99999 >/etc/sysctl.d/lab.conf
	sysctl -qp /etc/sysctl.d/lab.conf
	: >/usr/bin/nvidia-smi
	ann 'sf config set performance.ksm true; sf config set performance.swappiness 100; sf config set performance.zram.enabled true'
	check "doctor fails before" exits 1 ann 'sf doctor'
	check "plan needs no root" ann 'sf host plan --boot'
	check "plan changed nothing" [ ! -e /dev/binder1 ]
	mv /etc/sudoers.d/ann /root
	check "without sudo, apply says how" says 'As root, run' ann 'sf host apply'
	mv /root/ann /etc/sudoers.d
	check "apply" ann 'sf host apply --boot'
	check "apply called sudo once" [ "$(journalctl -t sudo | grep -v 'password is required' | grep -c COMMAND=)" = 1 ]
	check "apply again, under sudo, finds ann's farm" says '^done  *Compressed swap' ann 'sudo "$(command -v sf)" host apply --boot'
	check "under sudo, a user from LDAP is not taken for root" says 'without sudo' env SUDO_UID=4242 /lab/sf host plan
	prepared
	check "doctor passes after" ann 'sf doctor'
	check "the boot unit verifies" systemd-analyze verify /etc/systemd/system/superfarm-host.service
}

sign_module() {
	modules=/lib/modules/$(uname -r)
	mkdir -p "$modules/build" "$modules/extra" /var/lib/dkms
	ln -s /usr/lib/linux-kbuild-6.1/scripts "$modules/build/scripts"
	check "with no key, sign-module says how to make one" says 'openssl req' ann 'sf host sign-module -- dummy'
	ann "$(sed 's/.*`\(.*\)`.*/\1/' /tmp/said)" 2>/dev/null
	check "a module of the kernel's own is refused" says 'came signed' ann 'sf host sign-module -- dummy'
	xz -c "$modules/kernel/drivers/net/eql.ko" >"$modules/extra/eql.ko.xz"
	check "sign-module" ann "sf host sign-module -- $modules/extra/eql.ko.xz"
	check "modinfo reads the new signer" says '^modules$' modinfo -F signer "$modules/extra/eql.ko.xz"
	check "the module still loads" insmod "$modules/extra/eql.ko.xz"
}

containers() {
	mkdir -p /root/image/bin /root/image/system/etc/init/hw
	cp /bin/busybox /lab/hostguest /root/image/bin
	for applet in sh mount chmod cat; do ln -s busybox "/root/image/bin/$applet"; done
	install /lab/hostguest-init.sh /root/image/init
	# A real one may be given as a FILE.
	cp /lab/init.rc /root/image/system/etc/init/hw 2>/dev/null || cat >/root/image/system/etc/init/hw/init.rc <<'SCRIPT'
on early-init
    write /proc/sys/kernel/sysrq 0
    write /proc/sys/kernel/modprobe \n
on init
    write /proc/sys/kernel/panic_on_oops 1
    write /proc/sys/vm/overcommit_memory 1
SCRIPT
	tar -C /root/image -c . | docker import - lab
	check "Docker has cgroup v2 and AppArmor" says '^2 .*apparmor' docker info -f '{{.CgroupVersion}} {{.SecurityOptions}}'
	run="docker run --rm --network none --privileged"
	nodes="-v /dev/binder94:/dev/binder -v /dev/binder95:/dev/hwbinder -v /dev/binder96:/dev/vndbinder"
	check "three binders answer a user in a privileged container" ann "$run --user 1041 $nodes lab hostguest binder /dev/binder /dev/hwbinder /dev/vndbinder"
	check "control: one node twice does not" says busy ann "$run --user 1041 $nodes lab hostguest binder /dev/binder /dev/binder94"

	settings >/root/own
	docker create --name shielded --network none --privileged lab /init
	check "shield" says 'shielded: true' ann '/lab/hostguest shield shielded shielded'
	check "init reads back what it wrote" docker start -a shielded
	check "and again after a restart" docker start -a shielded
	check "the shield keeps all settings but one" says '^kernel.kptr_restrict$' changed
	check "and /proc/cmdline readable" ann 'cat /proc/cmdline'

	check "runc refuses a bind inside /proc" says 'inside /proc' ann "$run -v /etc/hostname:/proc/sys/kernel/modprobe lab /init"
	curl -sS --unix-socket /run/docker.sock -H Content-Type:application/json 'http://docker/containers/create?name=masked' -d '{"Image":"lab","Cmd":["/init"],
		"HostConfig":{"Privileged":true,"NetworkMode":"none","MaskedPaths":["/proc/sys/kernel/modprobe"],"ReadonlyPaths":["/proc/sys"]}}'
	docker start -a masked
	check "control: masked and read-only paths keep nothing" says 'kernel.modprobe.*kernel.sysrq.*vm.overcommit_memory' changed
	check "control: kernel.modprobe is blank" [ -z "$(sysctl -n kernel.modprobe)" ]
	check "doctor sees it" says 'kernel.modprobe is blank' ann 'sf doctor'
	check "apply restores" ann 'sf host apply'
	check "the settings are the host's own again" says '^$' changed
}

service() {
	check "status is 3 before install" exits 3 ann 'sf service status'
	check "with no polkit, install says how to start at boot" says 'Fix: sudo loginctl' ann 'sf service install'
	check "that fix" ann "$(sed -n 's/.*Fix: //p' /tmp/said)"
	check "install under sudo is refused" says 'without sudo' ann 'sudo "$(command -v sf)" service install'
	check "status is 3 before start" exits 3 ann 'sf service status'
	check "start" ann 'sf service start'
	check "status" says 'at boot' ann 'sf service status'
	check "the daemon answers" ann 'sf ls'
	check "logs" says ' sf\[.*is serving' ann 'sf service logs'
	check "stop" ann 'sf service stop'
	check "status is 3 after stop" exits 3 ann 'sf service status'
	odd='"$HOME/a b %h \$HOME \"é\" \\ ; '\''c'\''"'
	check "a home with spaces, % and quotes stays text" ann "sf service install --home $odd && sf service start && sf ls --home $odd && sf service stop"
	check "install again" ann 'sf service install && sf service start'
}

farm() {
	mkdir /root/standin
	cp /lab/standin /root/standin/init
	cp -R /root/image/system /root/standin
	# Without the stand-in's usual labels, the farm gives it binder and shields it as it would redroid.
	tar -C /root/standin -c . | docker import -c 'ENTRYPOINT ["/init","androidboot.hardware=redroid"]' -c 'ENV STANDIN_ANDROID=13' - standin
	ann 'sf config set docker.sidecar_base lab; sf config set performance.boot_timeout 900'
	ann 'sf config set performance.reserve_host_mb 512'
	check "create" ann 'sf create -n 2 --image standin'
	check "start" ann 'sf start all'
	ann 'sf ls; sf info 1'
	check "the Androids are privileged and shielded, with binder nodes of their own" android_containers
	check "a shell" says '^1' ann 'sf shell 1 -- getprop sys.boot_completed'
	check "a flow" ann 'sf auto run examples/add-note 1'
	running=$(docker ps -q)
	check "the daemon restarts" ann 'sf service stop && sf service start && sf start all'
	ann 'XDG_RUNTIME_DIR=/run/user/1000 systemctl --user kill --kill-whom=main -s KILL superfarm'
	check "systemd replaces a killed daemon" soon ann 'sf ls'
	check "the Androids outlived both" [ "$(docker ps -q)" = "$running" ]
}

android_containers() {
	for id in $(docker ps -q --filter ancestor=standin); do
		docker inspect -f '{{.HostConfig.Privileged}}' "$id" | grep -qx true || return
		docker cp "$id:/system/etc/init/hw/init.rc" - | grep -aq 'Super Farm' || return
		docker inspect -f '{{range .Mounts}}{{println .Source}}{{end}}' "$id"
	done >/tmp/said
	[ "$(grep ^/dev/binder /tmp/said | sort -u | wc -l)" = 6 ]
}

if [ ! -e /root/failures ]; then
	: >/root/failures
	ann 'mkdir "b%in '\''x" && cp /lab/sf "b%in '\''x"'
	ann 'sf config set adb.server 127.0.0.1:1; sf config set adb.binary /no/such/adb'
	host_commands
	sign_module
	containers
	service
	farm
	echo "Rebooting."
	systemctl reboot
	sleep 900
fi

check "the daemon started at boot, with nobody signed in" soon pgrep -u ann -x sf
check "the boot unit ran" systemctl is-active superfarm-host.service
prepared
check "the daemon answers" soon ann 'sf ls'
check "the Androids start again" ann 'sf start all && sf shell all -- getprop sys.boot_completed'
check "and are removed" ann 'sf rm -y all'
cat /root/failures
[ -s /root/failures ] || echo passed >/dev/ttyS2
