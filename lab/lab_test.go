package lab

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestADBServerHasItsOwnKeyAndNoDevices(t *testing.T) {
	a := ADBServer(t)
	if got := strings.TrimSpace(a.Run(t, "devices")); got != "List of devices attached" {
		t.Errorf("adb devices = %q", got)
	}
	if _, err := os.Stat(a.PublicKey); err != nil {
		t.Error(err)
	}
	a.Stop()
	if err := a.Command("devices").Run(); err == nil || answers(here{}, a.Address) {
		t.Errorf("after Stop, adb found or started a server (%v)", err)
	}
}

func TestADB34(t *testing.T) {
	if got := ADBServer(t, ADB34).Run(t, "version"); !strings.Contains(got, "Version 34.") {
		t.Errorf("adb version = %q", got)
	}
}

func TestAdbkitLoads(t *testing.T) {
	node, modules := Adbkit(t)
	cmd := exec.Command(node, "-p", `typeof require("@devicefarmer/adbkit").Adb.createClient`)
	cmd.Env = append(os.Environ(), "NODE_PATH="+modules)
	if output, err := cmd.CombinedOutput(); string(output) != "function\n" {
		t.Errorf("node printed %q, %v", output, err)
	}
}

func TestNamespaceIsClosed(t *testing.T) {
	n := NewNamespace(t)
	output, err := n.Command("sh", "-c", "cat /proc/sys/net/vsock/ns_mode; ip -o link show up | cut -d: -f2; ip route").Output()
	if got := strings.Join(strings.Fields(string(output)), " "); err != nil || got != "local lo" {
		t.Errorf("vsock mode, links and routes = %q, %v", got, err)
	}
	outside := listen(t)
	defer outside.Close()
	if address := outside.Addr().String(); !answers(here{}, address) || answers(n, address) {
		t.Error("the test's own listener must answer outside the namespace, and only there")
	}
}

func TestNamespaceInheritsNoIgnoredSignal(t *testing.T) {
	survives := func(cmd *exec.Cmd) bool {
		output, _ := exec.Command("nohup", cmd.Args...).Output()
		if !strings.HasPrefix(string(output), "began") {
			t.Fatalf("%q printed %q", cmd.Args, output)
		}
		return strings.Contains(string(output), "survived")
	}
	const hangUp = "echo began; kill -HUP $$; echo survived"
	if survives(NewNamespace(t).Command("sh", "-c", hangUp)) || !survives(exec.Command("sh", "-c", hangUp)) {
		t.Error("under nohup, a shell must survive SIGHUP outside the namespace, and only there")
	}
}

func TestADBDsKeepTheirOwnFilesAndStubs(t *testing.T) {
	n := NewNamespace(t)
	one, two := n.ADBD(t, Stub("getprop", "echo one")), n.ADBD(t, Stub("getprop", "echo two"), Mksh)
	outside, inside := ADBServer(t), n.ADBServer(t)
	outside.Connect(t, one.Address)
	inside.Connect(t, two.Inner)
	outside.Run(t, "shell", "getprop >/sdcard/name")
	if got := inside.Run(t, "shell", "getprop; ls /sdcard; echo $KSH_VERSION"); !strings.HasPrefix(got, "two\n@(#)MIRBSD KSH") {
		t.Errorf("the second device says %q", got)
	}
	one.Stop()
	if answers(n, one.Inner) {
		t.Error("adbd answers after Stop")
	}
	one.Start()
	if got, err := os.ReadFile(one.Path("/sdcard/name")); string(got) != "one\n" {
		t.Errorf("after a restart the file holds %q, %v", got, err)
	}
}

func TestNothingOutlivesAKilledTest(t *testing.T) {
	rigs := map[string]func(*testing.T) (alive string){
		"server": func(t *testing.T) string { return ADBServer(t).Address },
		"adbd":   func(t *testing.T) string { return "/proc/" + ADBD(t).Namespace.pid + "/root/data" },
	}
	for name, rig := range rigs {
		t.Run(name, func(t *testing.T) {
			if sign := rig(t); os.Getenv("SF_LAB_VICTIM") != "" {
				fmt.Println(sign)
				time.Sleep(patience)
			}
			victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			victim.Env = append(os.Environ(), "SF_LAB_VICTIM=1", "TMPDIR="+t.TempDir())
			output, err := victim.StdoutPipe()
			if err == nil {
				err = victim.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			sign, _ := bufio.NewReader(output).ReadString('\n')
			alive := func() bool {
				if name == "server" {
					return answers(here{}, strings.TrimSpace(sign))
				}
				_, err := os.Stat(strings.TrimSpace(sign))
				return err == nil
			}
			if !alive() {
				t.Errorf("no sign of life at %q before the kill", sign)
			}
			_ = victim.Process.Kill()
			_ = victim.Wait()
			if !new(process).becomes(func() bool { return !alive() }) {
				t.Errorf("%s outlived the test", sign)
			}
		})
	}
}

func BenchmarkOneMoreADBD(b *testing.B) {
	n := NewNamespace(b)
	for b.Loop() {
		n.ADBD(b)
	}
}
