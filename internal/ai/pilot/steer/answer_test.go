package steer

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/ai/view/viewtest"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

func menuOf(t testing.TB, rows ...string) (*screen, *menu) {
	g := New(Options{Goal: "Pay", Values: []Value{{Name: "city"}}}).(*guide)
	s := g.survey(Look(viewtest.Screen(t, rows...), ""))
	m := &menu{elements: s.elements}
	return s, m
}

func TestAnswers(t *testing.T) {
	s, m := menuOf(t, "Hats", "field:Town", "Hats", "1")
	for answer, wanted := range map[string]string{
		`{"action":"tap Hats"}`:                                  "tap 0",
		`{"action":"TAP  hats (2)","reason":7}`:                  "not the JSON",
		`{"action":"TAP  hats (2)"}`:                             "tap 2",
		`{"action":"tap 3"}`:                                     "tap 2",
		`{"action":"tap 1"}`:                                     "tap 3", // its label goes before a number
		`{"action":"long_press","element":3}`:                    "long_press 2",
		"Sure!\n```json\n{\"action\":\"back\"}\n```":             "key back",
		`<think>{"action":"home"}</think>{"action":"key enter"}`: "key enter",
		`{"name":"act","arguments":{"action":"scroll down"}}`:    "scroll down",
		`{"action":"type into Town","text":"Bern"}`:              "type 1 Bern",
		`{"action":"type {city} into 2","text":"Bern"}`:          "type 1 city",
		`{"action":"done"}`:                                      "done",
		`{"action":"done \"Hats\""}`:                             "done 0",
		`{"action":"type {pin} into Town"}`:                      "cannot be done",
		`{"action":"type into Hats","text":"x"}`:                 "cannot be done",
		`{"action":"type into Town"}`:                            "needs a text",
		`{"action":"tap 5"}`:                                     "cannot be done",
		`{"action":"tap"}`:                                       "cannot be done",
		`{"action":"key power"}`:                                 "cannot be done",
		`{"action":"shell rm"}`:                                  "cannot be done",
		`{"action":"tap Hats"`:                                   "not the JSON",
		``:                                                       "not the JSON",
	} {
		a, err := s.read(llm.Message{Content: answer}, m)
		got := string(a.Kind)
		for i, e := range s.elements {
			if e.Row == a.Row {
				got += fmt.Sprint(" ", i)
			}
		}
		if got = strings.TrimSpace(got + " " + a.Key + a.Direction + a.Text + a.Value); got != wanted && !strings.Contains(fmt.Sprint(err), wanted) {
			t.Errorf("%s: got %q, %v; want %s", answer, got, err, wanted)
		}
	}
}

// Whatever the labels are, each answer that is offered chooses its own action.
func TestEveryOfferReadsBack(t *testing.T) {
	label := rapid.OneOf(rapid.StringMatching(`(field:|on:|icon:)?[ a-cA-C12(){}"\\…]{0,6}`), rapid.StringMatching(`\pL{1,50}`), rapid.Just("a (2)"))
	rapid.Check(t, func(r *rapid.T) {
		s, m := menuOf(t, rapid.SliceOfN(label, 1, 8).Draw(r, "rows")...)
		for _, o := range s.options {
			a, err := s.read(reply{Action: o.says, Text: "x"}.message(rapid.Bool().Draw(r, "as a call")), m)
			if a.Text = ""; err != nil || a != o.Action {
				r.Fatalf("%q chose %+v, %v; want %+v", o.says, a, err, o.Action)
			}
		}
	})
}

func FuzzAnswer(f *testing.F) {
	s, m := menuOf(f, "Hats", "field:Town", "list", "Ties")
	f.Add(`{"action":"type {city} into","element":2,"text":"x"}`)
	f.Add(`</think>{"parameters":{"action":"done 1"}}`)
	f.Fuzz(func(t *testing.T, answer string) {
		a, err := s.read(llm.Message{Content: answer}, m)
		if touches := a.Kind == Tap || a.Kind == LongPress || a.Kind == Type; err == nil && (a.Kind == "" || touches && a.Row == nil || a.Own) {
			t.Errorf("got %+v", a)
		}
	})
}
