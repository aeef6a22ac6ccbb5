//go:build !linux

package adbrun

import "net"

// Only Linux says whose a TCP connection is.

func knowsPeers(net.Listener) bool { return false }

func isOwn(net.Conn) bool { return false }
