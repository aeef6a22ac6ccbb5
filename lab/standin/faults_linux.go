package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/simdroid"
)

// faults are what the arguments named standin_* ask for.
type faults struct {
	exit        int // or -1
	line        string
	boot, crash time.Duration
	hogMB       int
	android     simdroid.Faults
}

func readFaults(p props) (faults, error) {
	const own = "ro.boot.standin_"
	f := faults{exit: p.number(own+"exit", -1), line: strings.ReplaceAll(p[own+"log"], "+", " "), hogMB: p.number(own+"hog", 0)}
	var badFaults, badBoot, badCrash error
	f.android, badFaults = simdroid.ParseFaults([]string{strings.ReplaceAll(p[own+"faults"], ":", "=")})
	if p[own+"boot"] == "never" {
		f.android.NeverBoots = true
	} else {
		f.boot, badBoot = time.ParseDuration(cmp.Or(p[own+"boot"], "0"))
	}
	f.crash, badCrash = time.ParseDuration(cmp.Or(p[own+"crash"], "0"))
	if err := cmp.Or(badFaults, badBoot, badCrash); err != nil {
		return f, fmt.Errorf("androidboot.standin_*: %w", err)
	}
	return f, nil
}

func (f faults) atBoot() {
	if f.line != "" {
		fmt.Fprintln(os.Stderr, f.line)
	}
	if f.exit >= 0 && f.crash == 0 {
		os.Exit(f.exit)
	}
	if f.hogMB > 0 {
		pages, err := unix.Mmap(-1, 0, f.hogMB<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		if err != nil {
			log.Fatalf("taking %d MiB: %v", f.hogMB, err)
		}
		for i := 0; i < len(pages); i += os.Getpagesize() {
			pages[i] = 1
		}
	}
}

func (f faults) afterBoot() {
	if f.crash == 0 {
		return
	}
	time.Sleep(f.crash)
	log.Print("crashing, as asked")
	if f.exit < 0 {
		os.Exit(1)
	}
	os.Exit(f.exit)
}
