package simdroid_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"image/png"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

func stockADB(t *testing.T, v string) *lab.ADB {
	t.Helper()
	android, _ := simtest.Boot(t, version(v))
	server := lab.ADBServer(t)
	server.Connect(t, simtest.Listen(t, android))
	return server
}

// says checks what adb prints, with the given input.
func says(t *testing.T, server *lab.ADB, stdin, want string, args ...string) {
	t.Helper()
	cmd := server.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); !strings.Contains(fmt.Sprintf("%s%v", out, err), want) {
		t.Errorf("adb %q: got %q, %v; want %q", args, out, err, want)
	}
}

func TestStockShell(t *testing.T) {
	t.Parallel()
	server := stockADB(t, "14")
	says(t, server, "", "model:Simulated_Android", "devices", "-l")
	says(t, server, "", "a\nexit status 7", "shell", "echo a; exit 7")
	says(t, server, "abc", "ABC<nil>", "shell", "tr a-z A-Z")
	says(t, server, "", "a\nb\n<nil>", "shell", "-x", "echo a; echo b >&2; exit 7")
	says(t, server, "", "a\r\nb\r\n<nil>", "shell", "-tt", "echo a; echo b >&2")
	says(t, server, "x=1\nif true; then\necho $x\nfi\nexit 3\n", "1\nexit status 3", "shell")
	says(t, server, "cd /sdcard\nfalsx\x7fe\nexit 3\n", "1|simdroid:/sdcard $ ", "shell", "-tt")
	says(t, server, "", "Entered the Android system server!", "logcat", "-d")
	if _, err := png.Decode(strings.NewReader(server.Run(t, "exec-out", "screencap", "-p"))); err != nil {
		t.Error(err)
	}
}

func TestCtrlCEndsOnlyTheCommand(t *testing.T) {
	_, conn := simtest.Boot(t)
	stream, err := conn.Open(t.Context(), "shell:")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	screen := bufio.NewReader(stream)
	for _, turn := range [][2]string{{"", "simdroid:/ $ "}, {"echo $((6*7)); sleep 999\r", "42\r\n"}, {"\x03", "130|simdroid:/ $ "}, {"su\r", "simdroid:/ # "}, {"\x04", "simdroid:/ $ "}} {
		fmt.Fprint(stream, turn[0])
		for seen := ""; !strings.HasSuffix(seen, turn[1]); {
			b, err := screen.ReadByte()
			if seen += string(b); err != nil {
				t.Fatalf("after %q: got %q, %v; want %q", turn[0], seen, err, turn[1])
			}
		}
	}
}

func TestStockPushAndPull(t *testing.T) {
	t.Parallel()
	server := stockADB(t, "14")
	dir, data := t.TempDir(), make([]byte, 5<<20)
	rand.Read(data)
	if err := os.WriteFile(filepath.Join(dir, "a b"), data, 0o700); err != nil {
		t.Fatal(err)
	}
	server.Run(t, "push", dir, "/data/local/tmp/new/dir")
	says(t, server, "", fmt.Sprintf("777\n%x", sha256.Sum256(data)), "shell", "cd /data/local/tmp/new/dir; stat -c %a *; sha256sum *")
	server.Run(t, "pull", "/data/local/tmp/new", dir)
	if back, err := os.ReadFile(filepath.Join(dir, "new/dir/a b")); !bytes.Equal(back, data) {
		t.Errorf("the file came back changed (%v)", err)
	}
	says(t, server, "", "1 file pushed", "push", filepath.Join(dir, "a b"), "/sdcard")
	says(t, server, "", "Read-only file system", "push", filepath.Join(dir, "a b"), "/system/")
	says(t, server, "", "Permission denied", "push", filepath.Join(dir, "a b"), "/data/x")
	says(t, server, "", "No such file or directory", "pull", "/sdcard/nope", dir)
}

func TestStockInstall(t *testing.T) {
	t.Parallel()
	base, split := lab.APK(t, lab.APKOptions{}), lab.APK(t, lab.APKOptions{Split: "config.en"})
	for _, v := range []string{"9", "16"} { // by exec: and by abb_exec:
		server := stockADB(t, v)
		says(t, server, "", "Success", "install", "-r", base)
		says(t, server, "", "Success", "install", "--no-streaming", base)
		says(t, server, "", "Success", "install-multiple", base, split)
		says(t, server, "", "split_config.en.apk", "shell", "pm path com.example.app")
		says(t, server, "", "INSTALL_FAILED_INVALID_APK", "install", split)
		says(t, server, "", "Success", "uninstall", "com.example.app")
	}
}

func TestStockForwardAndReverse(t *testing.T) {
	t.Parallel()
	server := stockADB(t, "14")
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			fmt.Fprint(conn, "from the host")
			conn.Close()
		}
	}()
	server.Run(t, "reverse", "tcp:8080", fmt.Sprint("tcp:", l.Addr().(*net.TCPAddr).Port))
	says(t, server, "", "from the host", "shell", "nc 127.0.0.1 8080")

	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(server.Run(t, "forward", "tcp:0", "tcp:8080")))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got, _ := io.ReadAll(conn); string(got) != "from the host" {
		t.Errorf("there and back: %q", got)
	}
}

func TestStockRootAndReboot(t *testing.T) {
	t.Parallel()
	android, _ := simtest.Boot(t)
	server, address := lab.ADBServer(t), simtest.Listen(t, android)
	for _, c := range []struct{ command, says, uid string }{
		{"root", "restarting adbd as root", "0\n"}, {"unroot", "restarting adbd as non root", "2000\n"},
		{"root", "restarting adbd as root", "0\n"}, {"reboot", "", "2000\n"},
	} {
		witness := simtest.Connect(t, android)
		server.Connect(t, address)
		says(t, server, "", c.says, c.command)
		select {
		case <-witness.Done():
		case <-time.After(time.Minute):
			t.Fatalf("%s left the connections open", c.command)
		}
		if got := must(t, simtest.Connect(t, android), "id -u"); got != c.uid {
			t.Errorf("after %s, the uid is %s", c.command, got)
		}
		_ = server.Command("disconnect").Run() // it may have forgotten the device already
	}
}
