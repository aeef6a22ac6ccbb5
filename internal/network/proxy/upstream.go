package proxy

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/tunnel"
)

const (
	schemeHTTP  = "http"
	schemeSOCKS = "socks5"

	connectTime = 30 * time.Second
	maxHeader   = 64 << 10
)

// What a proxy that works can say of one destination. What is wrong with the
// proxy itself is a *tunnel.FaultError.
var (
	errDenied = errors.New("the proxy does not allow that destination")
	errFailed = errors.New("the proxy could not reach that destination")
	// errSilent may be either: a proxy says nothing while it waits for a destination.
	errSilent = errors.New("the proxy did not answer in time")
)

func isFault(err error) bool {
	_, is := errors.AsType[*tunnel.FaultError](err)
	return is
}

// upstream is the proxy at one pinned address.
type upstream struct {
	addr   netip.AddrPort
	scheme string
	login  sidecar.Login
}

// connect returns a connection to host, which is an address or a public name.
func (u *upstream) connect(ctx context.Context, host string, port uint16) (net.Conn, error) {
	return u.open(ctx, func(conn net.Conn) error {
		if u.scheme == schemeHTTP {
			return u.httpConnect(conn, host, port)
		}
		if err := u.socksLogin(conn); err != nil {
			return err
		}
		return u.socksConnect(conn, host, port)
	})
}

// greet asks for something that the proxy answers by itself.
func (u *upstream) greet(ctx context.Context) error {
	conn, err := u.open(ctx, func(conn net.Conn) error {
		if u.scheme == schemeSOCKS {
			return u.socksLogin(conn)
		}
		// tinyproxy dials the host all the same. Given its own, it sees a loop, and may hang up.
		_, err := u.httpAsk(conn, "OPTIONS * HTTP/1.1\r\nHost: 0.0.0.0:0\r\nMax-Forwards: 0\r\n")
		return err
	})
	if err == nil {
		conn.Close()
	}
	return err
}

func (u *upstream) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp4", u.addr.String())
	if err != nil {
		if failure, ok := errors.AsType[*net.OpError](err); ok {
			err = failure.Err
		}
		return nil, tunnel.Faultf(api.FaultUnreachable, "the proxy %s cannot be reached (%v); check that it runs and listens at that address", u.addr, err)
	}
	return conn, nil
}

// open dials the proxy and holds a dialogue with it, within ctx.
func (u *upstream) open(ctx context.Context, dialogue func(net.Conn) error) (net.Conn, error) {
	conn, err := u.dial(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	err = dialogue(conn)
	if inTime := stop(); err == nil && inTime {
		return conn, nil
	}
	conn.Close()
	switch {
	case err == nil || errors.Is(err, os.ErrDeadlineExceeded):
		return nil, errSilent
	case isFault(err) || errors.Is(err, errDenied) || errors.Is(err, errFailed):
		return nil, err
	}
	return nil, errFailed // some proxies hang up in place of an answer
}

func (u *upstream) httpConnect(conn net.Conn, host string, port uint16) error {
	target := net.JoinHostPort(host, strconv.Itoa(int(port)))
	status, err := u.httpAsk(conn, "CONNECT "+target+" HTTP/1.1\r\nHost: "+target+"\r\n")
	switch {
	case err != nil || status/100 == 2:
		return err
	case status == http.StatusProxyAuthRequired || status == http.StatusUnauthorized: // tinyproxy's for a wrong password
		return u.refusedLogin()
	case status/100 == 5 && status != http.StatusNotImplemented:
		return fmt.Errorf("%w (status %d)", errFailed, status)
	}
	return fmt.Errorf("%w (status %d)", errDenied, status)
}

// httpAsk ends and sends a request, and returns the status of the answer.
func (u *upstream) httpAsk(conn net.Conn, request string) (status int, err error) {
	if u.login.Username != "" {
		request += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(u.login.Username+":"+u.login.Password)) + "\r\n"
	}
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return 0, err
	}
	// A byte at a time, since what follows the header is the destination's.
	var header []byte
	for one := make([]byte, 1); !bytes.HasSuffix(header, []byte("\n\r\n")) && !bytes.HasSuffix(header, []byte("\n\n")); {
		if _, err := io.ReadFull(conn, one); err != nil {
			return 0, err
		}
		if header = append(header, one[0]); len(header) > maxHeader || len(header) <= 5 && one[0] != "HTTP/"[len(header)-1] {
			return 0, u.wrongProtocol()
		}
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(header)), &http.Request{Method: http.MethodHead})
	if err != nil {
		return 0, u.wrongProtocol()
	}
	defer response.Body.Close()
	return response.StatusCode, nil
}

// The numbers of RFC 1928 and RFC 1929.
const (
	socksVersion                    = 5
	socksNoLogin, socksPassword     = 0, 2
	socksPasswordVersion            = 1
	socksConnect                    = 1
	socksIPv4, socksName, socksIPv6 = 1, 3, 4
	socksSucceeded, socksNotAllowed = 0, 2
)

func (u *upstream) socksLogin(conn net.Conn) error {
	greeting := []byte{socksVersion, 1, socksNoLogin}
	if u.login.Username != "" {
		greeting = []byte{socksVersion, 2, socksNoLogin, socksPassword}
	}
	answer, err := converse(conn, greeting, 2)
	switch {
	case err != nil:
		return err
	case answer[0] != socksVersion:
		return u.wrongProtocol()
	case answer[1] == socksNoLogin:
		return nil
	case answer[1] != socksPassword || u.login.Username == "":
		return u.refusedLogin()
	}
	answer, err = converse(conn, slices.Concat([]byte{socksPasswordVersion}, counted(u.login.Username), counted(u.login.Password)), 2)
	if err == nil && answer[1] != socksSucceeded {
		return u.refusedLogin()
	}
	return err
}

func (u *upstream) socksConnect(conn net.Conn, host string, port uint16) error {
	request := []byte{socksVersion, socksConnect, 0}
	switch addr, err := netip.ParseAddr(host); {
	case err != nil:
		request = append(append(request, socksName), counted(host)...)
	case addr.Is4():
		request = append(append(request, socksIPv4), addr.AsSlice()...)
	default:
		request = append(append(request, socksIPv6), addr.AsSlice()...)
	}
	answer, err := converse(conn, binary.BigEndian.AppendUint16(request, port), 5)
	switch {
	case err != nil:
		return err
	case answer[1] == socksNotAllowed:
		return errDenied
	case answer[1] != socksSucceeded:
		return fmt.Errorf("%w (code %d)", errFailed, answer[1])
	}
	// The rest of the address that it bound, and the port.
	rest, known := map[byte]int64{socksIPv4: 3, socksName: int64(answer[4]), socksIPv6: 15}[answer[3]]
	if !known {
		return u.wrongProtocol()
	}
	_, err = io.CopyN(io.Discard, conn, rest+2)
	return err
}

// converse sends a message and reads n bytes of the answer.
func converse(conn net.Conn, message []byte, n int) ([]byte, error) {
	if _, err := conn.Write(message); err != nil {
		return nil, err
	}
	answer := make([]byte, n)
	_, err := io.ReadFull(conn, answer)
	return answer, err
}

func counted(s string) []byte { return append([]byte{byte(len(s))}, s...) }

func (u *upstream) refusedLogin() error {
	what := "refused the user name and password"
	if u.login.Username == "" {
		what = "needs a user name and a password"
	}
	return tunnel.Faultf(api.FaultAuth, "the proxy %s %s; store the right ones with `sf vpn credentials NAME`, and set network.proxy_credentials to that name", u.addr, what)
}

func (u *upstream) wrongProtocol() error {
	return tunnel.Faultf(api.FaultConfig, "%s does not speak %s; %s", u.addr, u.scheme, fixScheme)
}

const fixScheme = "an HTTP proxy is given as HOST:PORT, and a SOCKS5 proxy as socks5://HOST:PORT"
