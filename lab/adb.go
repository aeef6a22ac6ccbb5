package lab

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// patience bounds each wait for a program, generously for a loaded machine.
const patience = time.Minute

// ADB is Debian's adb with a server of its own, which looks for no USB device,
// emulator or mDNS service.
type ADB struct {
	// Address is where the server listens.
	Address string
	// Home is its HOME. PrivateKey and PublicKey are the paths of its key's two files.
	Home, PrivateKey, PublicKey string
	// Program, run with Env as its whole environment, is a client of this server.
	Program string
	Env     []string

	place  place
	server *process
}

// An ADBOption changes what ADBServer starts.
type ADBOption func(testing.TB, *ADB)

// ADB34 picks adb 34, which install.sh unpacks, in place of the adb on PATH.
func ADB34(t testing.TB, a *ADB) {
	t.Helper()
	var libraries string
	a.Program, libraries = backport(t, "adb")
	a.Env = append(a.Env, libraries)
}

// ADBServer starts an adb server on a free loopback port, for the length of the test.
func ADBServer(t testing.TB, options ...ADBOption) *ADB {
	t.Helper()
	return startADB(t, here{}, options)
}

func startADB(t testing.TB, where place, options []ADBOption) *ADB {
	t.Helper()
	home := t.TempDir()
	key := filepath.Join(home, ".android", "adbkey")
	a := &ADB{Home: home, PrivateKey: key, PublicKey: key + ".pub", place: where, Env: []string{
		"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH"), "ADB_EMU=0", "ADB_MDNS=0", "ADB_USB=0",
	}}
	for _, option := range options {
		option(t, a)
	}
	if a.Program == "" {
		a.Program = Program(t, "adb")
	}
	port := strconv.Itoa(where.freePort(t))
	a.Address = "127.0.0.1:" + port
	// adb takes a numeric address for another computer, so a client that finds
	// no server fails instead of starting one that would outlive the test.
	a.Env = append(a.Env, "ADB_SERVER_SOCKET=tcp:"+a.Address)

	cmd := where.Command(Program(t, "sh"), "-c", `"$@" & read -r _; kill -9 $!; wait`, "sh",
		a.Program, "-L", "tcp:"+port, "server", "nodaemon")
	cmd.Env = a.Env
	a.server = start(t, cmd)
	t.Cleanup(a.Stop)
	a.server.await(t, "the adb server", func() bool { return answers(where, a.Address) })
	a.Run(t, "devices") // answered only once the key has been made
	return a
}

// Command returns an adb command that uses this server.
func (a *ADB) Command(args ...string) *exec.Cmd {
	cmd := a.place.Command(a.Program, args...)
	cmd.Env = append([]string(nil), a.Env...)
	return cmd
}

// Run runs an adb command that must succeed, and returns its standard output.
func (a *ADB) Run(t testing.TB, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := a.Command(args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Start()
	if err == nil {
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		err = cmd.Wait()
	}
	if err != nil {
		t.Fatalf("adb %s: %v\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String()
}

// Connect runs `adb connect` and waits for the device, whose serial is its address.
func (a *ADB) Connect(t testing.TB, address string) {
	t.Helper()
	if output := a.Run(t, "connect", address); !strings.Contains(output, "connected to") {
		t.Fatalf("adb connect %s: %s", address, output)
	}
	a.Run(t, "-s", address, "wait-for-device")
}

// Stop kills the server.
func (a *ADB) Stop() { a.server.stop() }

// Adbkit returns Node.js, and the NODE_PATH under which a script can require
// @devicefarmer/adbkit, an adb client that shares no code with adb or with us.
func Adbkit(t testing.TB) (nodeProgram, nodePath string) {
	t.Helper()
	nodePath = filepath.Join(cacheDir(), "adbkit", "node_modules")
	if _, err := os.Stat(filepath.Join(nodePath, "@devicefarmer", "adbkit")); err != nil {
		Missing(t, "adbkit is not in %s: run lab/install.sh", cacheDir())
	}
	return Program(t, "node"), nodePath
}

// backport returns a program that install.sh has unpacked, and the environment
// variable that finds its libraries.
func backport(t testing.TB, name string) (program, libraries string) {
	t.Helper()
	dir := cacheDir()
	lib := filepath.Join(dir, "adb34", "usr", "lib")
	program = filepath.Join(lib, "android-sdk", "platform-tools", name)
	private, _ := filepath.Glob(filepath.Join(lib, "*-linux-*", "android"))
	if _, err := os.Stat(program); err != nil || len(private) == 0 || runtime.GOOS != "linux" {
		Missing(t, "%s 34 is not in %s: run lab/install.sh as root on Debian 12", name, dir)
	}
	return program, "LD_LIBRARY_PATH=" + private[0] + ":" + filepath.Dir(private[0])
}
