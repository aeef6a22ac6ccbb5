// Command shell opens a shell in the lab, to try sf by hand on a real Docker
// Engine, with the stand-in for Android and real VPN servers. Run it as root:
//
//	go run ./lab/shell [-set key=value]... [COMMAND...]
//
// The daemon runs, as a user who is not root. Nothing there can reach the
// machine's network, and all of it is gone when the shell or COMMAND ends.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
	"github.com/superfarm/superfarm/lab/farmlab"
	"github.com/superfarm/superfarm/lab/wan"
)

const greeting = `You are root in an enclosure; sf runs as the farm's user, and its daemon is up.
  VPN profiles    udp.ovpn tcp.ovpn login.ovpn wg1.conf wg2.conf, in this folder
  proxies         $SQUID (with a login) $TINYPROXY $SOCKS (with a login)
  the login       ann, sesame
  the internet    any NAME.test: port 80 tells the caller's address, port 7 echoes
  its link        tcpdump -ni $WAN_LINK
  the daemon      kill -9 $DAEMON_PID; sf serve &
`

func main() {
	lab.Enclose()
	log.SetFlags(0)
	var settings []string
	flag.Func("set", "a setting of the farm, as `key=value`", func(s string) error {
		settings = append(settings, s)
		return nil
	})
	flag.Parse()

	t := lab.Lasting(console{})
	f := farmlab.New(t, dockerlab.Shared(t), settings...)
	f.Serve()
	env := furnish(t, f)

	args := flag.Args()
	if len(args) == 0 {
		fmt.Print(greeting)
		args = []string{"bash", "--norc"}
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is for the shell
	cmd := exec.Command("env", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = f.Dir, env, os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	}
	lab.Check(t, err)
}

// furnish starts the servers, and returns the shell's environment.
func furnish(t testing.TB, f *farmlab.Farm) []string {
	w, login := f.WAN, wan.Login{Username: "ann", Password: "sesame"}
	wireguard := w.WireGuard(t, wan.VPNOptions{IPv6: true, DNS: true})
	f.WriteFile("wg1.conf", wireguard.Profile)
	f.WriteFile("wg2.conf", w.WireGuard(t, wan.VPNOptions{}).Profile)
	f.WriteFile("udp.ovpn", w.OpenVPN(t, wan.VPNOptions{IPv6: true, DNS: true}).Profile)
	f.WriteFile("tcp.ovpn", w.OpenVPN(t, wan.VPNOptions{TCP: true}).Profile)
	f.WriteFile("login.ovpn", w.OpenVPN(t, wan.VPNOptions{Login: login}).Profile)

	sf, bin := f.Command(), lab.OpenDir(t)
	lab.WriteFile(t, bin, "sf", "#!/bin/sh\nexec "+strings.Join(sf.Args, " ")+" \"$@\"\n")
	return append(sf.Env,
		"PATH="+bin+":"+os.Getenv("PATH"), "TERM="+os.Getenv("TERM"), "PS1=lab# ", "WAN_LINK="+w.Link, "DAEMON_PID="+strconv.Itoa(f.Daemon.PID()),
		"SQUID="+w.Squid(t, login).URL(), "TINYPROXY="+w.Tinyproxy(t, wan.Login{}).URL(), "SOCKS="+w.Microsocks(t, login).URL())
}

// console is as much of a test as the rigs need.
type console struct{ testing.TB }

func (console) Helper()                           {}
func (console) Fatal(args ...any)                 { log.Fatal(args...) }
func (console) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (console) Errorf(format string, args ...any) { log.Fatalf(format, args...) }
func (console) Skipf(format string, args ...any)  { log.Fatalf(format, args...) }
