// Package deploy_test runs the files of deploy/ on a real Docker Engine.
package deploy_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	m.Run()
}

const (
	container = "superfarm-mcp-sf-mcp-1"
	// builds is an address that counts as public. Here it is one of the enclosure's own loopback, which has no route out.
	builds = "44.0.0.7"
)

// serveBuilds is https://builds.example.com, for programs of the enclosure.
func serveBuilds(t *testing.T, apk string) {
	dir := lab.OpenDir(t)
	lab.Here(t).Sh(t, `
		ip address add $2/32 dev lo
		echo nameserver $2 >$1/resolv.conf; chmod 644 $1/resolv.conf
		mount --bind $1/resolv.conf /etc/resolv.conf
		openssl req -x509 -newkey ed25519 -nodes -subj /CN=builds -addext subjectAltName=DNS:builds.example.com -keyout $1/key -out /etc/ssl/certs/builds.pem 2>&1
		chmod 644 /etc/ssl/certs/builds.pem`, dir, builds)
	go serveNames(lab.Here(t).ListenPacket(t, builds+":53"))
	pair := dt.Must(tls.LoadX509KeyPair("/etc/ssl/certs/builds.pem", filepath.Join(dir, "key")))(t)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/shop.apk":
			http.ServeFile(w, r, apk)
		case "/inner":
			http.Redirect(w, r, "https://inner.example.com/", http.StatusFound)
		default:
			_, _ = io.WriteString(w, "the first part")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})}
	go func() {
		_ = server.Serve(tls.NewListener(lab.Here(t).Listen(t, builds+":443"), &tls.Config{Certificates: []tls.Certificate{pair}}))
	}()
	t.Cleanup(func() { server.Close() })
}

// serveNames gives inner.example.com a private address, and all others that of the builds.
func serveNames(conn net.PacketConn) {
	for packet := make([]byte, 1500); ; {
		n, from, err := conn.ReadFrom(packet)
		var m dnsmessage.Message
		if err != nil || m.Unpack(packet[:n]) != nil {
			return
		}
		q, address := m.Questions[0], netip.MustParseAddr(builds).As4()
		if strings.HasPrefix(q.Name.String(), "inner.") {
			address = [4]byte{127, 0, 0, 1}
		}
		if m.Response, m.Authoritative = true, true; q.Type == dnsmessage.TypeA {
			m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: address}}}
		}
		answer, _ := m.Pack()
		_, _ = conn.WriteTo(answer, from)
	}
}

// up does as the manual says, and returns the network of a client that has joined the container's.
func up(t *testing.T, f *farmlab.Farm) *lab.Net {
	dir := filepath.Join(lab.OpenDir(t), "mcp")
	lab.Check(t, os.CopyFS(dir, os.DirFS("mcp")))
	lab.Here(t).Sh(t, `cp $1 $2/sf`, f.Program, dir)
	compose := f.Engine.Net.Command(lab.Compose(t), "--project-directory", dir, "up", "--build", "--detach")
	compose.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.Dir, "DOCKER_HOST=" + f.Engine.Host, "SF_SOCKET_DIR=" + f.Home.Path("run", "socket")}
	if output, err := compose.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	dt.Eventually(t, "the door", func() bool {
		return strings.Contains(f.Engine.Docker(t, "logs", container), "serving MCP at http://sf-mcp:7711/mcp")
	})
	f.Engine.Docker(t, "run", "--detach", "--name", "client", "--network", "superfarm-mcp", f.Engine.Busybox(t), "sleep", "3600")
	return f.Engine.NetOf(t, "client")
}

func TestTheContainer(t *testing.T) {
	python, apk := lab.MCPPython(t), lab.APK(t, lab.APKOptions{Package: "com.example.shop"})
	f := farmlab.New(t, dockerlab.Shared(t), "server.socket=run/socket/api.sock", "ai.policy=allow", "android.runtime=sim",
		"ingress.enabled=true", "ingress.hosts=builds.example.com,inner.example.com")
	serveBuilds(t, apk)
	f.WriteFile("app/build/outputs/shop-debug.apk", string(dt.Must(os.ReadFile(apk))(t)))
	f.WriteFile("app/.env", "KEY=hidden")
	f.Run("workdir", "add", "app", "app", "--write", "--binary")
	f.Serve()
	f.Boot(1)
	agent, _ := f.As(api.ScopeAssistant, "")
	client := up(t, f)
	address := strings.TrimSpace(f.Engine.Docker(t, "inspect", "--format", `{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}`, container))

	t.Run("lets the Python SDK test an app", func(t *testing.T) {
		defer f.Use(t)()
		f.Restarted()                                                                          // which replaces the socket
		resolver := lab.WriteFile(t, lab.OpenDir(t), "resolv.conf", "nameserver 127.0.0.11\n") // Docker's own, in the client's network
		script := client.Command("unshare", "--mount", "sh", "-c", `mount --bind $0 /etc/resolv.conf && exec "$@"`, resolver,
			python, "testdata/client.py", "http://sf-mcp:7711/mcp", agent.Token)
		script.Env = []string{"PATH=" + os.Getenv("PATH")}
		if output, err := script.CombinedOutput(); err != nil || !strings.HasSuffix(string(output), "all is well\n") {
			t.Fatalf("%v\n%s", err, output)
		}
		if log := string(dt.Must(os.ReadFile(f.Home.Path("logs", "audit.log")))(t)); !strings.Contains(log, "app:flows/note.yaml") || strings.Contains(log, "New memo") || strings.Contains(log, "a-signature") {
			t.Errorf("the audit log is:\n%s", log)
		}
	})

	t.Run("has no privilege and no way out", func(t *testing.T) {
		limits := func(name string) (held []bool) {
			state := lab.Here(t).Sh(t, `cat /proc/$1/status; grep ' / ' /proc/$1/mounts`, strings.TrimSpace(f.Engine.Docker(t, "inspect", "--format", "{{.State.Pid}}", name)))
			for _, want := range []string{"Uid:\t65532\t65532", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", " ro,"} {
				held = append(held, strings.Contains(state, want))
			}
			inside := f.Engine.NetOf(t, name)
			conn, err := inside.DialContext(t.Context(), "tcp", builds+":443")
			if err == nil {
				conn.Close()
			}
			return append(held, err != nil)
		}
		f.Engine.Docker(t, "run", "--detach", "--name", "plain", f.Engine.Busybox(t), "sleep", "3600")
		for i, held := range limits(container) {
			if control := limits("plain")[i]; !held || control {
				t.Errorf("limit %d holds: %t; in a plain container: %t", i, held, control)
			}
		}
		facts := f.Engine.Docker(t, "inspect", "--format", `{{.HostConfig.PortBindings}} {{range .Mounts}}{{.Destination}}:{{.RW}} {{end}}{{.Config.Env}}`, container)
		if !strings.HasPrefix(facts, "map[] /farm:false [") || strings.Contains(facts, "TOKEN") {
			t.Errorf("its ports, mounts and environment are %s", facts)
		}
		subnet := netip.PrefixFrom(netip.MustParseAddr(address), 24).Masked().String()
		if own := lab.Here(t).Sh(t, `ip -o address show to $1`, subnet); own != "" {
			t.Errorf("the host is on its network: %s", own)
		}
	})

	t.Run("answers only its own Host", func(t *testing.T) {
		const own = "Host: sf-mcp:7711\r\n"
		for headers, status := range map[string]string{
			own: "401", "Host: SF-MCP:7711\r\n": "401", own + "Origin: \r\n": "401", own + "Origin: http://evil.example\r\n": "403", own + "Origin: null\r\n": "403",
			"": "403", "Host: localhost:7711\r\n": "403", "Host: " + address + ":7711\r\n": "403", "Host: sf-mcp\r\n": "403", "Host: sf-mcp:7711.evil.example\r\n": "403",
		} {
			if got := exchange(t, client.DialContext, address+":7711", "POST /mcp HTTP/1.0\r\n"+headers+"\r\n"); !strings.HasPrefix(got, "HTTP/1.0 "+status) {
				t.Errorf("%q: %s", headers, got)
			}
		}
	})

	t.Run("has a socket that always asks for a token", func(t *testing.T) {
		defer f.Use(t)()
		f.Run("config", "set", "server.auth_required", "false")
		unix := func(ctx context.Context, _, path string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", path)
		}
		if got := exchange(t, unix, f.Home.Path("run", "socket", "api.sock"), "GET /api/workdirs HTTP/1.0\r\nHost: localhost\r\n\r\n"); !strings.HasPrefix(got, "HTTP/1.0 401") {
			t.Errorf("got %s", got)
		}
		f.Run("config", "unset", "server.auth_required")
	})

	t.Run("leaves nothing of a download that fails", func(t *testing.T) {
		defer f.Use(t)()
		f.Run("workdir", "put", "app", "whole.apk", "https://builds.example.com/shop.apk")
		f.Run("config", "set", "ingress.timeout", "1")
		for words, args := range map[string][]string{
			"had not ended after 1s": {"workdir", "put", "app", "part.bin", "https://builds.example.com/stall"},
			"raise the setting":      {"apps", "add", "https://builds.example.com/stall"},
			"is not public":          {"apps", "add", "https://builds.example.com/inner"},
		} {
			if output, code := f.Try(args...); code != 1 || !strings.Contains(output, words) {
				t.Errorf("%v: %d, %s", args, code, output)
			}
		}
		left := dt.Must(exec.Command("ls", "-A", filepath.Join(f.Dir, "app"), f.Home.Path("run", "uploads")).Output())(t)
		if got := string(left); strings.Contains(got, "part") || strings.Contains(got, ".sf-") || strings.Contains(got, "upload-") || !strings.Contains(got, "whole.apk") {
			t.Errorf("there is:\n%s", left)
		}
	})
}

func exchange(t *testing.T, dial func(context.Context, string, string) (net.Conn, error), address, request string) string {
	conn := dt.Must(dial(t.Context(), "tcp", address))(t)
	defer conn.Close()
	dt.Must(io.WriteString(conn, request))(t)
	return string(dt.Must(io.ReadAll(conn))(t))
}
