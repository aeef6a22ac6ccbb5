package adbport_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

// try runs an adb command that may fail, and returns all that it printed.
func try(adb *lab.ADB, args ...string) string {
	out, _ := adb.Command(args...).CombinedOutput()
	return string(out)
}

// knock returns the state that adb sees a port in, once that has settled.
func knock(t *testing.T, adb *lab.ADB, serial string) (state string) {
	t.Helper()
	try(adb, "connect", serial)
	dt.Eventually(t, "adb has a verdict", func() bool {
		state = try(adb, "-s", serial, "get-state")
		return strings.Contains(state, "unauthorized") || state == "device\n"
	})
	return state
}

func TestOnlyTrustedKeysGetIn(t *testing.T) {
	f, owner, guest := dt.Start(t), lab.ADBServer(t), lab.ADBServer(t, lab.ADB34)
	t.Setenv("HOME", owner.Home)
	f.Restarted()
	f.Boot(2)
	one, two := f.Android(1).Serial, f.Android(2).Serial
	if got := knock(t, owner, one); got != "device\n" {
		t.Errorf("the daemon's own user: %s", got)
	}
	if got := knock(t, guest, one); !strings.Contains(got, "unauthorized") {
		t.Errorf("an unknown key: %s", got)
	}
	key := f.Trust(guest, api.TrustRequest{Name: "guest", Androids: "1"})
	dt.Eventually(t, "the guest is in", func() bool { return try(guest, "-s", one, "shell", "id", "-u") == "2000\n" })
	if got := knock(t, guest, two); !strings.Contains(got, "unauthorized") {
		t.Errorf("another Android: %s", got)
	}
	if got := fmt.Sprint(dt.Must(f.Audit(t.Context(), 10, true))(t)); !strings.Contains(got, key.Fingerprint) {
		t.Errorf("the refusals are not in the anonymous log: %s", got)
	}

	// Untrusting cuts what is open, and reconnecting does not get it back.
	shell := guest.Command("-s", one, "shell", "echo in; sleep 600")
	output := dt.Must(shell.StdoutPipe())(t)
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	dt.Must(bufio.NewReader(output).ReadString('\n'))(t)
	dt.Must(f.UntrustADBKey(t.Context(), "guest"))(t)
	_ = shell.Wait()
	try(guest, "disconnect", one)
	if got := knock(t, guest, one); !strings.Contains(got, "unauthorized") {
		t.Errorf("after untrust: %s", got)
	}
	if got := owner.Run(t, "shell", "echo still in"); got != "still in\n" {
		t.Errorf("the owner: %q", got)
	}
}

func TestRootTakesAnAdminsKey(t *testing.T) {
	t.Parallel()
	f, operator, admin := dt.Start(t), lab.ADBServer(t), lab.ADBServer(t)
	f.Boot(1)
	serial := f.Android(1).Serial
	f.Trust(operator, api.TrustRequest{Scope: api.ScopeOperate})
	f.Trust(admin, api.TrustRequest{})
	operator.Connect(t, serial)
	admin.Connect(t, serial)
	for _, args := range [][]string{{"shell", "su", "0", "id", "-u", "PLANTED"}, {"remount"}, {"tcpip", "5599"}, {"exec-out", "su", "0", "id"}} {
		if got := try(operator, args...); !strings.Contains(got, "admin") && !strings.Contains(got, "closed") {
			t.Errorf("adb %v: %q", args, got)
		}
	}
	if got := admin.Run(t, "shell", "su", "0", "id", "-u"); got != "0\n" {
		t.Errorf("the admin: %q", got)
	}
	if log := fmt.Sprint(dt.Must(f.Audit(t.Context(), 50, false))(t)); !strings.Contains(log, "ADB shell 403") || strings.Contains(log, "PLANTED") {
		t.Errorf("the audit log: %s", log)
	}

	// Once adbd itself is root, no shell through it is for an operator.
	try(admin, "root")
	dt.Eventually(t, "adbd is root", func() bool {
		info, _ := f.DeviceInfo(t.Context(), 1)
		return info.Root
	})
	_, token := f.As(api.ScopeOperate, "")
	if got := f.Ended(token.Shell(t.Context(), dt.Command(1, "id"))).Results[1]; got.Code != api.CodeForbidden {
		t.Errorf("an operator's token: %+v", got)
	}
	try(operator, "disconnect", serial)
	if got := knock(t, operator, serial); !strings.Contains(got, "unauthorized") {
		t.Errorf("an operator's key: %s", got)
	}
}

func TestATakenPortMovesOnlyThatListener(t *testing.T) {
	t.Parallel()
	// Android 1's port is taken. Of the next few, some are surely free.
	_, text, _ := net.SplitHostPort(dt.Greeter(t, "an emulator"))
	taken := dt.Must(strconv.Atoi(text))(t)
	f := dt.Start(t, fmt.Sprint("network.adb_port_base=", taken-1))
	f.Boot(6)
	moved := f.Android(1)
	if moved.ADBPort == taken || len(moved.Warnings) != 1 || !strings.Contains(moved.Warnings[0], fmt.Sprintf("port %d is taken", taken)) {
		t.Errorf("got %+v", moved)
	}
	inPlace := 0
	for id := 2; id <= 6; id++ {
		if a := f.Android(id); a.ADBPort == taken-1+id && len(a.Warnings) == 0 {
			inPlace++
		}
	}
	if inPlace == 0 {
		t.Error("the others moved too")
	}
	adb := lab.ADBServer(t)
	f.Trust(adb, api.TrustRequest{})
	adb.Connect(t, moved.Serial)
}

func TestSilentConnectionsShutNobodyOut(t *testing.T) {
	t.Parallel()
	f, adb := dt.Start(t), lab.ADBServer(t)
	f.Boot(1)
	f.Trust(adb, api.TrustRequest{})
	serial := f.Android(1).Serial
	crowd := func() {
		for range 70 {
			conn := dt.Must(net.Dial("tcp", serial))(t)
			t.Cleanup(func() { conn.Close() })
		}
	}
	crowd()
	adb.Connect(t, serial)
	adb.Run(t, "shell", "true")
	crowd()
	if got := adb.Run(t, "shell", "echo in"); got != "in\n" {
		t.Errorf("got %q", got)
	}
}

func TestDebiansADBDrivesAnAndroid(t *testing.T) {
	t.Parallel()
	apk := lab.APK(t, lab.APKOptions{})
	for name, options := range map[string][]lab.ADBOption{"29": nil, "34": {lab.ADB34}} {
		t.Run(name, func(t *testing.T) {
			f, adb, dir := dt.Start(t), lab.ADBServer(t, options...), t.TempDir()
			f.Boot(1)
			f.Trust(adb, api.TrustRequest{})
			adb.Connect(t, f.Android(1).Serial)
			for _, c := range []struct {
				words string
				args  []string
			}{
				{"Simulated_Android", []string{"devices", "-l"}},
				{"Success", []string{"install", apk}},
				{"package:com.example.app", []string{"shell", "pm", "list", "packages", "-3"}},
				{"Status: ok", []string{"shell", "am", "start", "-W", "-a", "android.intent.action.VIEW", "-d", "notes://new"}},
				{":id/title", []string{"exec-out", "uiautomator", "dump", "/dev/tty"}},
				{"\x89PNG\r\n", []string{"exec-out", "screencap", "-p"}},
				{"dev.superfarm.notes", []string{"logcat", "-d"}},
				{"", []string{"push", apk, "/sdcard/copy"}},
				{"", []string{"pull", "/sdcard/copy", dir}},
				{"Success", []string{"uninstall", "com.example.app"}},
			} {
				if got := adb.Run(t, c.args...); !strings.Contains(got, c.words) {
					t.Errorf("adb %v: %.200q", c.args, got)
				}
			}
			if string(dt.Must(os.ReadFile(filepath.Join(dir, "copy")))(t)) != string(dt.Must(os.ReadFile(apk))(t)) {
				t.Error("another file came back")
			}
			exit := adb.Command("shell", "exit 7")
			if _ = exit.Run(); exit.ProcessState.ExitCode() != 7 {
				t.Errorf("got %v", exit.ProcessState)
			}
		})
	}
}

// adbkitScript prints, as one line, what adbkit finds as it drives the device.
const adbkitScript = `
const { Adb } = require("@devicefarmer/adbkit");
const { Readable } = require("stream");
const [port, serial, apk] = process.argv.slice(1);
const ended = (stream) => new Promise((ok, fail) => stream.on("end", ok).on("error", fail));
(async () => {
	const client = Adb.createClient({ host: "127.0.0.1", port: Number(port), bin: "false" });
	const device = client.getDevice(serial);
	const shell = async (argv) => String(await Adb.util.readAll(await device.shell(argv))).trim();
	await ended(await device.push(Readable.from([Buffer.from("pushed")]), "/sdcard/f"));
	await device.install(apk);
	await device.startActivity({ wait: true, action: "android.intent.action.VIEW", data: "notes://new" });
	const logcat = await device.openLogcat();
	const entry = await new Promise((ok) => logcat.once("entry", ok));
	logcat.end();
	console.log([
		(await client.listDevices()).map((d) => d.type),
		(await device.getProperties())["ro.product.model"],
		await shell(["echo", "it's $(fine)"]),
		(await device.stat("/sdcard/f")).size,
		(await device.readdir("/sdcard")).some((file) => file.name === "f"),
		String(await Adb.util.readAll(await device.pull("/sdcard/f"))),
		(await device.getPackages()).includes("com.example.app"),
		(await Adb.util.readAll(await device.screencap())).subarray(1, 4),
		/mCurrentFocus=.* (\S+)\//.exec(await shell("dumpsys window"))[1],
		entry.tag.length > 0,
	].join("|"));
	process.exit(0);
})().catch((err) => { console.error(err); process.exit(1); });
`

func TestAdbkitDrivesAnAndroid(t *testing.T) {
	t.Parallel()
	node, modules := lab.Adbkit(t)
	f, adb := dt.Start(t), lab.ADBServer(t)
	f.Boot(1)
	f.Trust(adb, api.TrustRequest{})
	serial := f.Android(1).Serial
	adb.Connect(t, serial)
	_, port, _ := net.SplitHostPort(adb.Address)
	cmd := exec.Command(node, "-e", adbkitScript, port, serial, lab.APK(t, lab.APKOptions{}))
	cmd.Env = append(os.Environ(), "NODE_PATH="+modules)
	got, err := cmd.CombinedOutput()
	if want := "device|Simulated Android|it's $(fine)|6|true|pushed|true|PNG|dev.superfarm.notes|true\n"; err != nil || string(got) != want {
		t.Errorf("got %s (%v)\nwant %s", got, err, want)
	}
}
