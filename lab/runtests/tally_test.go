package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

// events turns "run A; pass A; pass" into the output of `go test -json` for one package.
func events(script string) string {
	var b strings.Builder
	for line := range strings.SplitSeq(script, "; ") {
		words := append(strings.SplitN(line, " ", 3), "", "")
		fmt.Fprintf(&b, `{"Package":"p","Action":%q,"Test":%q,"Output":%q,"Key":%q}`+"\n", words[0], words[1], words[2]+"\n", lab.HandOverAttr)
	}
	return b.String()
}

func TestEveryTestIsAccountedFor(t *testing.T) {
	const (
		host    = "start; run A; pass A; run B; attr B; skip B; pass"
		skipsB  = "run A; pass A; run B; output B b_test.go:7: no corpus; output B --- SKIP: B; skip B; pass"
		onePass = "1 passed, 1 failed, 0 skipped\n"
	)
	for _, c := range []struct {
		name, script string
		strict, ok   bool
		want         string
	}{
		{"passed in the guest", host + "; start; run B; pass B; pass", true, true, "2 passed, 0 failed, 0 skipped\n"},
		{"the guest never ran", host, false, false, "did not run there\n\tp B\n" + onePass},
		{"the guest ran no test", host + "; start; pass", false, false, "did not run there\n\tp B\n" + onePass},
		{"the guest died", host + "; start; run B", false, false, "FAIL did not end\n\tp\n\tp B\n"},
		{"failed in the guest", host + "; run B; output B wrong; fail B; fail", false, false, "wrong\n"},
		{"skipped in the guest", host + "; run B; skip B; pass", true, false, "skipped in CI"},
		{"failed here, passed there", "run A; fail A; fail; start; run A; pass A; pass", false, false, "FAIL\n\tp\n\tp A\n"},
		{"skipped", skipsB, false, true, "SKIP no corpus\n\tp B\n1 passed, 0 failed, 1 skipped\n"},
		{"skipped in CI", skipsB, true, false, "FAIL skipped in CI: no corpus\n\tp B\n" + onePass},
		{"a leak after the tests", "run A; pass A; output  goleak; fail", false, false, "goleak\nFAIL\n\tp\n" + onePass},
		{"a time-out", "run A; output A panic: test timed out; fail", false, false, "panic: test timed out\n"},
		{"no tests", "start; skip", false, false, "no test passed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var out strings.Builder
			tally := newTally(&out, c.strict)
			tally.read(strings.NewReader(events(c.script)))
			if ok := tally.report(); ok != c.ok || !strings.Contains(out.String(), c.want) {
				t.Errorf("report = %v and\n%s\nwant %v and\n%s", ok, &out, c.ok, c.want)
			}
		})
	}
}

func TestGuestGetsAPackagesTestsWhenItEnds(t *testing.T) {
	tally := newTally(new(strings.Builder), true)
	tally.read(strings.NewReader(events("start; run A; attr A; skip A; run B; pass B")))
	if len(tally.waiting) > 0 {
		t.Errorf("%v wait while their package runs", tally.waiting)
	}
	tally.read(strings.NewReader(events("run C; attr C; skip C; pass")))
	var boots []string
	for tests := range tally.forGuest() {
		boots = append(boots, fmt.Sprint(tests))
		tally.read(strings.NewReader(events("start; run A; pass A; run C; pass C; pass")))
		tally.endHost()
	}
	if got := strings.Join(boots, " "); got != "[p A p C]" || !tally.report() {
		t.Errorf("the guest got %s", got)
	}
}

func TestExactlyMatchesOneNameAtEachLevel(t *testing.T) {
	levels := strings.Split(exactly("TestA/a|b_(1)"), "/")
	for level, names := range [][2]string{{"TestA", "TestAB"}, {"a|b_(1)", "a"}} {
		if pattern := regexp.MustCompile(levels[level]); !pattern.MatchString(names[0]) || pattern.MatchString(names[1]) {
			t.Errorf("%s must match %q and not %q", pattern, names[0], names[1])
		}
	}
}
