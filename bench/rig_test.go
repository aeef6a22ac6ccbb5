package bench

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

var sfFlag = flag.String("sf", "", "the sf program to measure; built if not given")

func sfProgram(t testing.TB) string {
	if *sfFlag != "" {
		return *sfFlag
	}
	return lab.BuildIn(t, t.TempDir(), lab.SF)
}

// A rig is some devices, with an sf daemon and an adb server that each hold a
// connection to every one.
type rig struct {
	kind      string
	addresses []string
	// path returns where a file of the first device's /data is on this machine.
	path func(onDevice string) string

	shell   *shell
	sf, adb string // the start of a command line for each
}

// realAdbds runs everything in one closed namespace, so that no relay is measured.
func realAdbds(t testing.TB, sf string, count int) *rig {
	space, r := lab.NewNamespace(t), &rig{kind: "real adbd"}
	for i := range count {
		adbd := space.ADBD(t)
		if r.addresses = append(r.addresses, adbd.Inner); i == 0 {
			r.path = adbd.Path
		}
	}
	r.connect(t, sf, space.Command("sh"), space.ADBServer(t, lab.ADB34))
	return r
}

// simulated serves the devices from this process. The daemon attaches them over
// TCP as it would phones, so it has no shorter way to them than adb has.
func simulated(t testing.TB, sf string, count int) *rig {
	r := &rig{kind: "simulated Android"}
	for i := range count {
		android, _ := simtest.Boot(t, func(c *simdroid.Config) {
			if c.Serial = fmt.Sprint("bench", i); i == 0 {
				r.path = func(name string) string { return filepath.Join(c.DataDir, strings.TrimPrefix(name, "/data")) }
			}
		})
		r.addresses = append(r.addresses, simtest.Listen(t, android))
	}
	r.connect(t, sf, hostShell(), lab.ADBServer(t, lab.ADB34))
	return r
}

// settings are the defaults, but for the ports of real tools.
const settings = `server: {port: 0}
network: {adb_port_base: 0}
automation: {fetch_helpers: false}
adb: {server: "127.0.0.1:1", binary: /no/such/adb}
`

func (r *rig) connect(t testing.TB, sf string, sh *exec.Cmd, server *lab.ADB) {
	home := t.TempDir()
	check(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte(settings), 0o600))
	r.sf, r.adb = adb.Quote(sf, "--home", home), adb.Quote(server.Program)
	r.shell = startShell(t, sh, server.Env)
	for _, address := range r.addresses {
		server.Connect(t, address)
	}
	_, err := r.shell.run(serve(r.sf) + "\n" + r.sf + " attach " + adb.Quote(r.addresses...))
	check(t, err)
}

// serve returns the lines that start a daemon. It ends with the shell, and the shell with this process.
func serve(sf string) string {
	return fmt.Sprintf(`%[1]s serve >/dev/null & trap "kill $!; wait" EXIT
		until %[1]s ls >/dev/null 2>&1 || ! kill -0 $!; do sleep 0.1; done`, sf)
}

// A shell starts the commands that are measured. It stays, so that entering a
// namespace is no part of their time.
type shell struct {
	input  io.Writer
	output *bufio.Reader
}

func hostShell() *exec.Cmd { return exec.Command("sh") }

func startShell(t testing.TB, cmd *exec.Cmd, env []string) *shell {
	cmd.Env = env
	input, err := cmd.StdinPipe()
	check(t, err)
	output, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		input.Close()
		_ = cmd.Wait() // its code is that of the last command, which run has reported
	})
	return &shell{input, bufio.NewReader(output)}
}

// run returns what a command line printed, and an error unless it exited with 0.
func (s *shell) run(line string) (string, error) {
	if _, err := fmt.Fprintf(s.input, "{ %s\n} </dev/null 2>&1; printf '\\0%%d\\n' $?\n", line); err != nil {
		return "", err
	}
	output, err := s.output.ReadString(0)
	if err != nil {
		return "", fmt.Errorf("the shell ended: %s", output)
	}
	output = strings.TrimSuffix(output, "\x00")
	if code, _ := s.output.ReadString('\n'); code != "0\n" {
		return "", fmt.Errorf("exit code %s: %s", strings.TrimSpace(code), output)
	}
	return output, nil
}
