package wan

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// Proxy is a running proxy, which connects to any port.
type Proxy struct {
	*Server
	// Scheme is "http" or "socks5".
	Scheme string
}

// URL names the proxy as the setting network.proxy does.
func (p *Proxy) URL() string { return fmt.Sprintf("%s://%s:%d", p.Scheme, p.Name, p.Endpoint.Port()) }

// Squid starts the real squid. Rules are lines of squid.conf that come before
// its own, such as "http_access deny CONNECT".
func (w *WAN) Squid(t testing.TB, login Login, rules ...string) *Proxy {
	t.Helper()
	p := &Proxy{w.newServer(t, "squid", 3128), "http"}
	conf := "http_port 3128\npid_filename none\ncache deny all\ncache_mem 0\naccess_log none\ncache_log /dev/null\nnetdb_filename none\n" +
		"pinger_enable off\nmax_filedescriptors 1024\nvisible_hostname " + p.Name + "\ndns_nameservers " + DNS + "\n"
	conf += strings.Join(rules, "\n") + "\n"
	if login != (Login{}) {
		hash := p.Net.Sh(t, `"$1" passwd -apr1 -- "$2"`, lab.Program(t, "openssl"), login.Password)
		conf += "auth_param basic program /usr/lib/squid/basic_ncsa_auth " + p.file("passwords", login.Username+":"+hash+"\n") +
			"\nacl known proxy_auth REQUIRED\nhttp_access deny !known\n"
	}
	// The name keeps its shared memory apart from another squid's.
	return p.start("squid", "-N", "-d1", "-n", rand.Text(), "-f", p.file("squid.conf", conf+"http_access allow all\n"))
}

// Tinyproxy starts the real tinyproxy, which takes few signs in a login. Rules
// are more lines of its file, such as "ConnectPort 443".
func (w *WAN) Tinyproxy(t testing.TB, login Login, rules ...string) *Proxy {
	t.Helper()
	p := &Proxy{w.newServer(t, "tinyproxy", 8888), "http"}
	conf := "Port 8888\nListen 0.0.0.0\nTimeout 600\nMaxClients 1000\nLogLevel Connect\n"
	conf += strings.Join(rules, "\n") + "\n"
	if login != (Login{}) {
		conf += "BasicAuth " + login.Username + " " + login.Password + "\n"
	}
	return p.start("tinyproxy", "-d", "-c", p.file("tinyproxy.conf", conf))
}

// Microsocks starts the real microsocks.
func (w *WAN) Microsocks(t testing.TB, login Login) *Proxy {
	t.Helper()
	p := &Proxy{w.newServer(t, "microsocks", 1080), "socks5"}
	if login == (Login{}) {
		return p.start("microsocks")
	}
	return p.start("microsocks", "-u", login.Username, "-P", login.Password)
}

func (p *Proxy) start(program string, args ...string) *Proxy {
	p.launch = func() {
		p.run(program, args...)
		p.process.Await(p.t, func() bool {
			conn, err := p.Net.DialContext(context.Background(), "tcp", p.Endpoint.String())
			if err == nil {
				conn.Close()
			}
			return err == nil
		})
	}
	p.launch()
	return p
}
