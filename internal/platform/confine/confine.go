// Package confine takes from a process, for good, all of the machine that it does not need.
package confine

import "github.com/superfarm/superfarm/api"

// Rules is what a confined process, and each that it starts, may still do.
// A path that does not exist is passed over.
type Rules struct {
	// Read and Write are files, and folders with all that is in them.
	Read, Write []string
	// Ports, unless empty, are the only ones that it may connect to.
	Ports []uint16
}

// Resolver is what a process reads to look up a name.
var Resolver = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"}

// ErrUnsupported says that this machine cannot confine a process.
var ErrUnsupported error = api.Errorf(api.CodeUnavailable, "this machine cannot confine a process: that takes Linux 5.13 or later, with landlock among its security modules")
