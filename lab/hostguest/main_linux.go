// Command hostguest does for hostguest-checks.sh what a shell cannot:
//
//	hostguest binder NODE...    become the context manager of each node, and print its protocol's version
//	hostguest shield CONTAINER  shield the host from a container, as the farm does
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/host/setup"
	"github.com/superfarm/superfarm/internal/platform/engine"
)

// The requests of linux/android/binder.h.
const (
	binderSetContextManager = 0x40046207
	binderVersion           = 0xc0046209
)

func main() {
	commands := map[string]func(string) error{"binder": binder, "shield": shield}
	if len(os.Args) < 3 || commands[os.Args[1]] == nil {
		log.Fatal("usage: hostguest binder NODE... | shield CONTAINER")
	}
	for _, arg := range os.Args[2:] {
		if err := commands[os.Args[1]](arg); err != nil {
			log.Fatalf("%s: %v", arg, err)
		}
	}
}

// binder keeps the node open, so two names of one node fail: it has one manager.
func binder(node string) error {
	fd, err := unix.Open(node, unix.O_RDWR, 0)
	if err != nil {
		return err
	}
	version, err := unix.IoctlGetUint32(fd, binderVersion)
	if err != nil {
		return err
	}
	fmt.Println(node, "speaks binder", version)
	return unix.IoctlSetInt(fd, binderSetContextManager, 0)
}

func shield(container string) error {
	if _, err := os.Stat("/lab/script"); err != nil {
		return errors.New("this is for the guest's Docker only")
	}
	docker, err := engine.Open("")
	if err != nil {
		return err
	}
	shielded, err := setup.Shield(context.Background(), docker, container)
	fmt.Println("shielded:", shielded)
	return err
}
