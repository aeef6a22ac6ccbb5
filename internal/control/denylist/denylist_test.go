package denylist

import (
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

// These need no shell: each is an argv with spaces between.
var (
	harmful = lines(`
iptables -F
/system/bin/ip6tables-restore
nft flush ruleset
command iptables -v -F
ip route del default
ip -4 r a default via 10.0.0.1
ip -f inet rule flush
ip link set eth0 down
ip l s eth0 down
ip addr flush dev eth0
ifconfig eth0 down
route add default
ndc network destroy 100
tc qdisc add dev eth0 root netem
reboot -p
stop
stop adbd
svc power shutdown
svc usb setFunctions
setprop ctl.restart adbd
setprop sys.powerctl reboot
setprop service.adb.tcp.port -1
killall -9 adbd
pkill -f /apex/com.android.adbd/bin/adbd
kill -9 1
kill -9 -1
settings put global adb_enabled 0
cmd settings --user 0 put global adb_enabled 0
rm -rf /
rm -r -f /data/
rm /system -R
rm --recursive //sdcard/./Download/..
rm -rf /sdcard/*
rm -rf /storage/emulated/0
rm -rf data
find /data -mindepth 1 -delete
mkfs.ext4 /dev/block/vda
dd if=/dev/zero of=/dev/block/by-name/userdata
tee /dev/block/sda
wipe data
recovery --wipe_data
cmd testharness enable
am broadcast -a android.intent.action.FACTORY_RESET -p android`)

	harmless = lines(`
echo reboot
grep iptables f
cat /system/bin/reboot
command -v iptables
ip addr
ip -o -4 addr show dev eth0
ip a s
ip route show table all
ip route get 10.0.0.1
ip -s link
ip rule ls
iptables-save
ifconfig -a
ifconfig eth0
am force-stop com.example
am start -a android.settings.SETTINGS
svc power stayon true
setprop debug.layout true
getprop service.adb.tcp.port
settings get global adb_enabled
pidof adbd
kill -1 1234
kill -0 1
killall logcat
rm -rf /data/local/tmp/x /sdcard/Download/*
rm -rf /sdcard/*.png
rm /data
run-as com.example rm -rf .
find /sdcard -name *.tmp -delete
dd if=/dev/block/vda of=/sdcard/copy
cp /dev/block/vda /sdcard/copy
/data/local/tmp/stop-server
sh /data/local/tmp/reboot`)
)

func TestCommands(t *testing.T) {
	for _, line := range harmful {
		if err := Check(strings.Fields(line)); api.CodeOf(err) != api.CodeNeedsForce || !strings.Contains(err.Error(), "--force") {
			t.Errorf("%s: %v", line, err)
		}
	}
	for _, line := range append(harmless, "") {
		if err := Check(strings.Fields(line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
	const want = `"iptables -F" can change the firewall`
	if err := Check([]string{"su", "0", "/system/bin/iptables", "-F"}); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("message: %v", err)
	}
}

func TestScripts(t *testing.T) {
	for script, refused := range map[string]bool{
		`re"bo"'ot'`:                              true,
		`\reboot`:                                 true,
		`$'\x72eboot'`:                            true,
		`c="ip route"; $c flush all`:              true,
		`e=; $e reboot`:                           true,
		`$(which reboot)`:                         true,
		"echo `reboot`":                           true,
		`echo ${x:-$(reboot)}`:                    true,
		`kill -9 $(pidof adbd)`:                   true,
		`pidof adbd | xargs kill`:                 true,
		`ps | grep adbd | cut -c1-5 | xargs kill`: true,
		`echo /data | xargs -I{} rm -r {}`:        true,
		`cd /sdcard && rm -rf *`:                  true,
		`rm -rf $EXTERNAL_STORAGE/`:               true,
		`rm -rf /{tmp,data}`:                      true,
		`for d in /tmp /data; do rm -r $d; done`:  true,
		`f() { reboot; }`:                         true,
		`trap reboot EXIT`:                        true,
		`cat x >/dev/block/sda`:                   true,
		`echo b > /proc/sysrq-trigger`:            true,
		"sh <<E\nreboot\nE":                       true,
		`sh -c '"$@"' - reboot`:                   true,
		`find . -exec reboot \;`:                  true,
		"reboot\necho 'unclosed":                  true,
		`echo "a; reboot" 'b | stop' # halt`:      false,
		"cat <<E\nreboot\nE":                      false,
		`logcat -d | grep reboot >/dev/null 2>&1`: false,
		`cd /data/local/tmp && rm -rf *`:          false,
		`cd /sdcard/x; (cd /); rm -rf *`:          false,
		`rm -rf "/data/local/tmp/$name" ""`:       false,
		`kill $(pidof com.example)`:               false,
		`reboot=1; echo $reboot`:                  false,
		`case $1 in stop) echo;; esac`:            false,
		`wc -c </dev/block/sda`:                   false,
	} {
		for _, argv := range [][]string{{"sh", "-c", script}, {script}} {
			if err := Check(argv); (err != nil) != refused {
				t.Errorf("%q: %v", argv, err)
			}
		}
	}
	if err := Check([]string{"echo", "a;", "reboot", "$(reboot)"}); err != nil {
		t.Errorf("arguments were read as a script: %v", err)
	}
}

func TestWantsRoot(t *testing.T) {
	for script, want := range map[string]bool{
		"su": true, "/system/xbin/su 0 id": true, "echo $(env A=1 su -c id)": true, "echo id | su": true,
		"echo su": false, "which su": false, "sum f": false,
	} {
		if got := WantsRoot([]string{script}); got != want {
			t.Errorf("WantsRoot(%q) = %v", script, got)
		}
	}
}

func quote(t *rapid.T, argv ...string) string {
	var words []string
	for _, arg := range argv {
		word, err := syntax.Quote(arg, syntax.LangPOSIX)
		if err != nil {
			t.Fatal(err)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestWrappersChangeNoVerdict(t *testing.T) {
	prefixes := lines("toybox\n/system/xbin/busybox\nenv -i -u B A=1\nnohup\ntimeout -s KILL 5\nnice -n 5\nxargs -n 1\nsu 0\nsu root\nexec")
	scripts := lines("%s\ntrue && %s &\nif true; then %s; fi\nx=$(%s)\nls | { %s; } 2>&1\nwhile false; do (%s); done")
	shells := lines("sh -c\n/system/bin/sh -e -c\nmksh -xc\nsu -c\nsu root -c\neval\nwatch -n 1")
	rapid.Check(t, func(t *rapid.T) {
		bad := rapid.Bool().Draw(t, "harmful")
		argv := strings.Fields(rapid.SampledFrom(map[bool][]string{true: harmful, false: harmless}[bad]).Draw(t, "command"))
		root := false
		for range rapid.IntRange(1, 4).Draw(t, "layers") {
			if rapid.Bool().Draw(t, "through a shell") {
				script := strings.Replace(rapid.SampledFrom(scripts).Draw(t, "script"), "%s", quote(t, argv...), 1)
				argv = append(strings.Fields(rapid.SampledFrom(shells).Draw(t, "shell")), script)
			} else {
				argv = append(strings.Fields(rapid.SampledFrom(prefixes).Draw(t, "prefix")), argv...)
			}
			root = root || argv[0] == "su"
		}
		// Words that xargs adds from ls could turn a harmless command into anything.
		line := strings.Join(argv, " ")
		either := !bad && strings.Contains(line, "xargs") && strings.Contains(line, "ls |")
		if err := Check(argv); (err != nil) != bad && !either || WantsRoot(argv) != root {
			t.Fatalf("%q: %v, wants root: %v", argv, err, WantsRoot(argv))
		}
	})
}

func TestUnknownInputHidesNoCommand(t *testing.T) {
	if err := Check([]string{"sh", "-c", "ls | xargs su -c 'if true; then iptables -F; fi'"}); err == nil {
		t.Error("it was let through")
	}
}

func TestWhatCannotBeCheckedIsRefused(t *testing.T) {
	for name, script := range map[string]string{
		"long":     strings.Repeat("true;", maxBytes),
		"deep":     strings.Repeat("eval ", 100) + "true",
		"brackets": strings.Repeat("( ", 10000) + "true" + strings.Repeat(" )", 10000),
		"endless":  `a='eval $a'; eval $a`,
		"doubling": "a=x;" + strings.Repeat("a=$a$a;", 100),
		"loops":    strings.Repeat("for i in 1 2 3 4; do ", 30) + "true" + strings.Repeat("; done", 30),
	} {
		argv := []string{"sh", "-c", script}
		if err := Check(argv); err == nil || !strings.Contains(err.Error(), "too long or too deeply nested") || !WantsRoot(argv) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, line := range append(harmful, "for a in $(echo b | xargs -I c su -c c); do sh -c \"$a\" <<<d >e; done") {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, argv := range [][]string{strings.Fields(line), {"sh", "-c", line}} {
			if err := Check(argv); err != nil && (api.CodeOf(err) != api.CodeNeedsForce || len(err.Error()) > 2000) {
				t.Fatal(err)
			}
		}
		if Check([]string{"sh", "-c", "reboot\n" + line}) == nil {
			t.Fatal("what follows a command hid it")
		}
	})
}
