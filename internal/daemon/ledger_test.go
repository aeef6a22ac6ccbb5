package daemon_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// absent is the value of a thing that is not there.
const absent = ""

// ledger holds, for each thing that is named "kind/name", the values that it may have: the last
// that the daemon acknowledged and, until the farm is read again, those that it was asked for since.
type ledger struct {
	mu           sync.Mutex
	values       map[string][]string
	acknowledged map[string]int // by kind
}

func kindOf(thing string) string {
	kind, _, _ := strings.Cut(thing, "/")
	return kind
}

// change asks for a value, which the thing must have from then on if ask succeeds.
func (l *ledger) change(thing, value string, ask func() error) error {
	was := l.value(thing)
	l.mu.Lock()
	l.values[thing] = []string{was, value}
	l.mu.Unlock()
	err := ask()
	if err == nil {
		l.note(thing, value)
	}
	return err
}

// note records an acknowledgement.
func (l *ledger) note(thing, value string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.values[thing] = []string{value}
	l.acknowledged[kindOf(thing)]++
}

// value is the last that is known of a thing.
func (l *ledger) value(thing string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if values := l.values[thing]; len(values) > 0 {
		return values[0]
	}
	return absent
}

// audit compares the things of one kind, by name, with the ledger, which then takes them for the truth.
// If the daemon names such things, one that it made and did not live to acknowledge is no fault.
func (l *ledger) audit(kind string, found map[string]string, daemonNames bool) (faults []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, value := range found {
		if thing := kind + "/" + name; l.values[thing] == nil && daemonNames {
			l.values[thing] = []string{value}
		} else if l.values[thing] == nil {
			l.values[thing] = []string{absent}
		}
	}
	for thing, values := range l.values {
		if name, ours := strings.CutPrefix(thing, kind+"/"); ours {
			if !slices.Contains(values, found[name]) {
				faults = append(faults, fmt.Sprintf("%s is %q, and should be one of %q", thing, found[name], values))
			}
			l.values[thing] = []string{found[name]}
		}
	}
	return faults
}

// forget drops the things of a kind, except one.
func (l *ledger) forget(kind, but string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.values, func(thing string, _ []string) bool { return kindOf(thing) == kind && thing != kind+"/"+but })
}
