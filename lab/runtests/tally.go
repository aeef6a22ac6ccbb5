package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/lab"
)

// testID names a test, or with no Test, a package or another check.
type testID struct{ Package, Test string }

func (id testID) String() string { return strings.TrimSpace(id.Package + " " + id.Test) }

// event is a line of `go test -json`.
type event struct {
	testID
	Action, Output, Key string
	Elapsed             float64
}

type state int

const (
	running state = iota
	passed
	failed
	skipped
	handedOver
)

type result struct {
	state  state
	output string
	reason string
	// forGuest holds from a test's mark to its skip.
	forGuest bool
}

// A tally follows runs of tests, and prints what plain `go test` would.
type tally struct {
	out    io.Writer
	strict bool // a skip is a failure

	mu      sync.Mutex
	results map[testID]*result
	// A test that is handed over waits once its package has ended here, which signals more.
	handed  map[string][]testID
	waiting []testID
	more    chan struct{}
}

func newTally(out io.Writer, strict bool) *tally {
	return &tally{out: out, strict: strict, results: map[testID]*result{}, handed: map[string][]testID{}, more: make(chan struct{}, 1)}
}

func (t *tally) skip(check, reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.results[testID{Package: check}] = &result{state: skipped, reason: reason}
}

func (t *tally) fail(check, reason string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.results[testID{Package: check}] = &result{state: failed, reason: reason}
}

// forGuest yields all the tests that wait for the guest, whenever there are any, until endHost.
func (t *tally) forGuest() iter.Seq[[]testID] {
	return func(yield func([]testID) bool) {
		for range t.more {
			t.mu.Lock()
			tests := t.waiting
			t.waiting = nil
			t.mu.Unlock()
			if len(tests) > 0 && !yield(tests) {
				return
			}
		}
	}
}

// endHost says that no more tests will be handed over.
func (t *tally) endHost() { close(t.more) }

// run follows a command that prints events.
func (t *tally) run(cmd *exec.Cmd) {
	cmd.Stderr = os.Stderr
	events, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		t.read(events)
		err = cmd.Wait()
	}
	t.mu.Lock()
	explained := len(t.in(failed)) > 0
	t.mu.Unlock()
	if err != nil && !explained {
		t.fail(path.Base(cmd.Path), err.Error())
	}
}

func (t *tally) read(events io.Reader) {
	for lines := bufio.NewReader(events); ; {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) == nil {
			t.note(e)
		} else {
			fmt.Fprintf(t.out, "%s", line)
		}
		if err != nil {
			return
		}
	}
}

func (t *tally) note(e event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.Package == "" { // the compiler's
		fmt.Fprint(t.out, e.Output)
		return
	}
	r := t.results[e.testID]
	if r == nil {
		r = new(result)
		t.results[e.testID] = r
	}
	switch e.Action {
	case "run":
		if r.state != failed { // a pass in the guest does not undo a failure here
			*r = result{}
		}
	case "attr":
		r.forGuest = r.forGuest || e.Key == lab.HandOverAttr
	case "output":
		if !strings.HasPrefix(e.Output, "=== ") {
			r.output += e.Output
		}
	case "pass", "skip", "fail":
		if e.Test == "" {
			t.endPackage(e, r)
		} else {
			t.endTest(e, r)
		}
	}
}

func (t *tally) endTest(e event, r *result) {
	switch {
	case e.Action == "fail":
		r.state = failed
		fmt.Fprint(t.out, r.output)
	case r.state == failed:
	case e.Action == "pass":
		r.state = passed
	case r.forGuest:
		r.state = handedOver
		t.handed[e.Package] = append(t.handed[e.Package], e.testID)
	default:
		said, _, _ := strings.Cut(r.output, "--- SKIP")
		lines := strings.Split(strings.TrimSpace(said), "\n")
		_, reason, _ := strings.Cut(lines[len(lines)-1], ": ") // after file and line
		r.state, r.reason = skipped, cmp.Or(reason, "no reason given")
	}
	r.output = ""
}

// endPackage keeps a package's result only if it is a failure.
func (t *tally) endPackage(e event, r *result) {
	if tests := t.handed[e.Package]; len(tests) > 0 {
		t.waiting = append(t.waiting, tests...)
		delete(t.handed, e.Package)
		select {
		case t.more <- struct{}{}:
		default:
		}
	}
	if e.Action == "fail" {
		for _, id := range t.in(running) { // a panic or a time-out is in their output
			if id.Package == e.Package {
				fmt.Fprint(t.out, t.results[id].output)
			}
		}
		r.state, r.output = failed, ""
		return
	}
	if e.Action == "pass" {
		fmt.Fprintf(t.out, "ok  \t%s\t%.3fs\n", e.Package, e.Elapsed)
	}
	if r.state != failed {
		delete(t.results, e.testID)
	}
}

// in returns the tests that are in a state, in order.
func (t *tally) in(s state) []testID {
	var ids []testID
	for id, r := range t.results {
		if r.state == s {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b testID) int { return cmp.Compare(a.String(), b.String()) })
	return ids
}

// report names what did not pass, ends with the counts, and says whether all is well.
func (t *tally) report() bool {
	if len(t.in(passed)) == 0 {
		t.fail("the run", "no test passed")
	}
	for _, r := range t.results {
		switch {
		case r.state == running:
			r.state, r.reason = failed, "did not end"
		case r.state == handedOver:
			r.state, r.reason = failed, "was handed over to the guest, and did not run there"
		case r.state == skipped && t.strict:
			r.state, r.reason = failed, "skipped in CI: "+r.reason
		}
	}
	t.list("SKIP", skipped)
	t.list("FAIL", failed)
	fmt.Fprintf(t.out, "%d passed, %d failed, %d skipped\n", len(t.in(passed)), len(t.in(failed)), len(t.in(skipped)))
	return len(t.in(failed)) == 0
}

// list prints the tests in a state under their reasons.
func (t *tally) list(label string, s state) {
	names := map[string]string{}
	for _, id := range t.in(s) {
		names[t.results[id].reason] += "\t" + id.String() + "\n"
	}
	for _, reason := range slices.Sorted(maps.Keys(names)) {
		fmt.Fprintf(t.out, "%s\n%s", strings.TrimSpace(label+" "+reason), names[reason])
	}
}
