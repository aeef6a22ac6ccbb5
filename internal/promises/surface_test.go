// Package promises_test holds each release to what the one before it offered.
package promises_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A surface is what programs may be written against: subjects, such as a flag or
// a field, and what is true of each.
//
// A fact is an offer, which must stay, or a demand on the caller, which begins
// with "needs". A released subject may lose a demand or loosen it, and never gain one.
type surface map[string][]string

const (
	needs   = "needs "
	atMost  = " <= "
	atLeast = " >= "
)

func (s surface) add(subject string, facts ...string) {
	s[subject] = slices.Compact(slices.Sorted(slices.Values(append(s[subject], facts...))))
}

// String gives each subject a line, with tabs before its facts.
func (s surface) String() string {
	var b strings.Builder
	for _, subject := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintln(&b, strings.Join(append([]string{subject}, s[subject]...), "\t"))
	}
	return b.String()
}

func parseSurface(text string) surface {
	s := surface{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		s.add(fields[0], fields[1:]...)
	}
	return s
}

// breaks lists how a program that was written against released could fail on s.
func (s surface) breaks(released surface) (found []string) {
	for _, subject := range slices.Sorted(maps.Keys(released)) {
		before := released[subject]
		now, kept := s[subject]
		if !kept {
			found = append(found, subject+" is gone")
			continue
		}
		for _, fact := range before {
			if !strings.HasPrefix(fact, needs) && !slices.Contains(now, fact) {
				found = append(found, fmt.Sprintf("%s lost %q", subject, fact))
			}
		}
		for _, fact := range now {
			if strings.HasPrefix(fact, needs) && !slices.ContainsFunc(before, func(old string) bool { return meets(old, fact) }) {
				found = append(found, subject+" now "+fact)
			}
		}
	}
	return found
}

// meets reports whether whoever met one demand meets the other.
func meets(old, now string) bool {
	for _, sign := range []string{atMost, atLeast} {
		was, before, _ := strings.Cut(old, sign)
		is, after, bounded := strings.Cut(now, sign)
		a, errA := strconv.ParseFloat(before, 64)
		b, errB := strconv.ParseFloat(after, 64)
		if bounded && was == is && errA == nil && errB == nil {
			return sign == atMost && b >= a || sign == atLeast && b <= a
		}
	}
	return old == now
}

func bound(what, sign string, n any) string { return fmt.Sprint(needs, what, sign, n) }

// wantBreaks fails unless the change is a break that has the words, or none if they are "".
func wantBreaks(t *testing.T, before, after surface, words string) {
	t.Helper()
	got := after.breaks(parseSurface(before.String()))
	if words == "" && len(got) > 0 || !strings.Contains(strings.Join(got, "\n"), words) {
		t.Errorf("got %q, want %q", got, words)
	}
}
