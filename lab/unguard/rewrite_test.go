package main

import (
	"strings"
	"testing"
)

func TestEveryGuardCanBeCut(t *testing.T) {
	t.Chdir("../..")
	if _, err := rewrite(guards); err != nil {
		t.Error(err)
	}
}

func TestACutThatNoLongerAppliesIsNamed(t *testing.T) {
	t.Chdir("../..")
	_, err := rewrite(map[string][]cut{"renamed": {{gate + "noSuch", "", "return"}}, "reworded": {{gate + "asks", "no.Such", "false"}}})
	for _, want := range []string{"guard renamed", "no such function", "guard reworded", "`no.Such`"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is not in: %v", want, err)
		}
	}
}
