// Package mcp measures `sf mcp` beside another MCP server for Android. run.sh runs it.
package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	os.Exit(m.Run())
}

const settings = `server: {port: 0}
network: {adb_port_base: 0}
adb: {server: "127.0.0.1:1", binary: /no/such/adb}
docker: {host: "unix:///no/such/docker.sock"}
automation: {fetch_helpers: false}
`

// sample is one start of a server.
type sample struct {
	ready              time.Duration // from exec to the answer to tools/list
	bytes, tools, rssK int
}

func start(b *testing.B, env []string, command ...string) (s sample) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = env
	in, err := cmd.StdinPipe()
	lab.Check(b, err)
	out, err := cmd.StdoutPipe()
	lab.Check(b, err)
	answers := bufio.NewReader(out)
	ask := func(lines string) []byte {
		_, err := io.WriteString(in, lines+"\n")
		lab.Check(b, err)
		line, err := answers.ReadBytes('\n')
		lab.Check(b, err)
		return line
	}

	began := time.Now()
	lab.Check(b, cmd.Start())
	ask(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`)
	line := ask(`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
	s.ready, s.rssK = time.Since(began), resident(b, cmd.Process.Pid)
	lab.Check(b, cmd.Process.Kill())
	_ = cmd.Wait() // it was killed

	var list struct{ Result struct{ Tools []any } }
	if lab.Check(b, json.Unmarshal(line, &list)); len(list.Result.Tools) == 0 {
		b.Fatalf("%v answers %s", command, line)
	}
	s.bytes, s.tools = len(line), len(list.Result.Tools)
	return s
}

func resident(b *testing.B, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	lab.Check(b, err)
	kib, err := strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
	lab.Check(b, err)
	return kib
}

func BenchmarkReady(b *testing.B) {
	script := os.Getenv("SF_MOBILE_MCP")
	if script == "" {
		lab.Missing(b, "SF_MOBILE_MCP does not name mobile-mcp; use bench/mcp/run.sh")
	}
	sf, node := lab.Built(b, lab.SF), lab.Program(b, "node")
	env := []string{"HOME=" + b.TempDir(), "MOBILEMCP_DISABLE_TELEMETRY=1"}
	names := []string{"mobile-mcp", "`sf mcp`", "`sf mcp`, starting the daemon", "`sf mcp`, starting a new farm"}
	samples := make([][]sample, len(names))
	var daemonK int
	round := func() {
		dir := home.Dir(b.TempDir())
		lab.Check(b, os.WriteFile(dir.Config(), []byte(settings), 0o600))
		ours := func(i int) { samples[i] = append(samples[i], start(b, env, sf, "mcp", "--home", string(dir))) }
		stop := func() {
			info, err := dir.ReadDaemonInfo()
			lab.Check(b, err)
			daemonK = resident(b, info.PID)
			daemon, err := os.FindProcess(info.PID)
			lab.Check(b, err)
			for lab.Check(b, daemon.Signal(os.Interrupt)); dir.DaemonRunning(); {
				time.Sleep(5 * time.Millisecond)
			}
		}
		ours(3)
		stop()
		ours(2)
		time.Sleep(200 * time.Millisecond) // for the daemon to fall idle
		ours(1)
		stop()
		samples[0] = append(samples[0], start(b, env, node, script))
	}
	round() // to warm up
	clear(samples)
	for b.Loop() {
		round()
	}

	fmt.Print("\n| Server | Tools | Bytes of tools/list | Memory | Ready, median | Of mobile-mcp's time |\n|---|---|---|---|---|---|\n")
	var theirs time.Duration
	for i, all := range samples {
		slices.SortFunc(all, func(x, y sample) int { return int(x.ready - y.ready) })
		s := all[len(all)/2]
		if i == 0 {
			theirs = s.ready
		}
		fmt.Printf("| %s | %d | %d | %d MiB | %d ms | %.2f |\n", names[i], s.tools, s.bytes, s.rssK>>10, s.ready.Milliseconds(), s.ready.Seconds()/theirs.Seconds())
	}
	fmt.Printf("\nThe daemon has another %d MiB. The targets are 18000 bytes and, with the daemon running, 0.20.\n", daemonK>>10)
}
