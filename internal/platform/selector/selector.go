// Package selector reads the expressions that choose Androids, such as
// "20-29,tag:qa,!23".
//
// The parts are applied left to right to an empty set: all, running, stopped
// (any that is not running), tag:NAME, an id, or a range of ids in either order.
// A part that starts with ! subtracts. uid:UID names one Android for good, as an
// id, which is used again, does not.
package selector

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// MaxLength is the most bytes that a selector may have: enough to list all of
// 10,000 Androids one by one.
const MaxLength = 64 << 10

const grammar = "use all, running, stopped, tag:NAME, an id such as 3 or a range such as 1-8, joined by commas"

// Selector chooses Androids. The zero Selector chooses none.
type Selector struct {
	parts []part
}

// Candidate is what a selector needs to know of an Android.
type Candidate struct {
	ID      int
	UID     string
	Running bool
	Tags    []string
}

type kind int

const (
	byID kind = iota
	all
	running
	stopped
	byTag
	byUID
)

var words = map[string]kind{"all": all, "running": running, "stopped": stopped}

type part struct {
	kind      kind
	subtract  bool
	low, high int
	tag, uid  string
}

// Parse reads a selector, in any letter case and with any spaces around its
// parts. Its error is an *api.Error that names the wrong part and the fix.
func Parse(s string) (Selector, error) {
	if len(s) > MaxLength {
		return Selector{}, api.Errorf(api.CodeValidation, "the selector has %d bytes and the limit is %d; use ranges or tags", len(s), MaxLength)
	}
	if strings.TrimSpace(s) == "" {
		return Selector{}, api.Errorf(api.CodeValidation, "the selector is empty; %s", grammar)
	}
	var sel Selector
	for i, text := range strings.Split(s, ",") {
		text = strings.TrimSpace(text)
		p, err := parsePart(strings.ToLower(text))
		if errors.Is(err, errUnknown) {
			err = fmt.Errorf("%w; %s", err, advice(strings.ToLower(text)))
		}
		if err != nil {
			return Selector{}, api.Errorf(api.CodeValidation, "selector %q: part %d, %q, %w", short(s), i+1, short(text), err).
				With("part", short(text)).With("position", i+1)
		}
		sel.parts = append(sel.parts, p)
	}
	return sel, nil
}

var tagPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9][a-z0-9_.-]{0,31}$`) })

var errUnknown = errors.New("is not understood")

// parsePart's error is the end of a sentence about the part.
func parsePart(text string) (part, error) {
	var p part
	text, p.subtract = strings.CutPrefix(text, "!")
	text = strings.TrimSpace(text)
	if text == "" && p.subtract {
		return p, errors.New("subtracts nothing; name what to leave out, as in all,!3")
	}
	if text == "" {
		return p, errors.New("is empty; remove the extra comma")
	}
	if k, ok := words[text]; ok {
		p.kind = k
		return p, nil
	}
	if prefix, tag, ok := strings.Cut(text, ":"); ok && strings.TrimSpace(prefix) == "tag" {
		p.kind, p.tag = byTag, strings.TrimSpace(tag)
		if !tagPattern().MatchString(p.tag) {
			return p, errors.New("does not name a tag; a tag has 1 to 32 letters, digits, dots, dashes or underscores, and starts with a letter or digit")
		}
		return p, nil
	}
	if uid, ok := strings.CutPrefix(text, "uid:"); ok && uid != "" {
		p.kind, p.uid = byUID, uid
		return p, nil
	}
	from, to, isRange := strings.Cut(text, "-")
	if !isRange {
		to = from
	}
	a, okA := parseID(from)
	b, okB := parseID(to)
	if !okA || !okB {
		return p, errUnknown
	}
	p.low, p.high = min(a, b), max(a, b)
	return p, nil
}

// parseID reads digits. A number past any id is still a number: it ends a range
// or matches nothing.
func parseID(s string) (id int, ok bool) {
	s = strings.TrimSpace(s)
	if s == "" || strings.Trim(s, "0123456789") != "" {
		return 0, false
	}
	id, err := strconv.Atoi(s)
	if err != nil {
		return math.MaxInt, true
	}
	return id, true
}

// habits are the ways in which other programs spell what a selector says.
var habits = strings.NewReplacer("..", "-", "–", "-", "—", "-", " to ", "-", ";", ",",
	"id:", "", "id=", "", "#", "", "android-", "", "tags:", "tag:", "tag=", "tag:", "*", "all", "booted", "running")

// advice says what to type in place of a part that is not understood.
func advice(text string) string {
	sign := ""
	if rest, ok := strings.CutPrefix(text, "!"); ok {
		sign, text = "!", strings.TrimSpace(rest)
	}
	parts := strings.Fields(habits.Replace(text))
	if word := suggest.Closest(text, []string{"all", "running", "stopped"}); word != "" {
		parts = []string{word}
	}
	guess := sign + strings.Join(parts, ","+sign)
	if len(guess) < 64 && !slices.ContainsFunc(strings.Split(guess, ","), isWrong) {
		return fmt.Sprintf("did you mean %q?", guess)
	}
	if text[0] >= 'a' && tagPattern().MatchString(text) {
		return fmt.Sprintf("did you mean %q? Otherwise %s", sign+"tag:"+text, grammar)
	}
	return grammar
}

func isWrong(text string) bool {
	_, err := parsePart(text)
	return err != nil
}

// short keeps a message readable whatever was typed.
func short(s string) string {
	if r := []rune(s); len(r) > 60 {
		return string(r[:60]) + "…"
	}
	return s
}

// Matches reports whether s chooses c: the last part that names c decides.
func (s Selector) Matches(c Candidate) bool {
	for _, p := range slices.Backward(s.parts) {
		if p.names(c) {
			return !p.subtract
		}
	}
	return false
}

// Names reports whether s chooses c by its id or uid, and not as one of a kind.
func (s Selector) Names(c Candidate) bool {
	return s.Matches(c) && slices.ContainsFunc(s.parts, func(p part) bool { return (p.kind == byID || p.kind == byUID) && !p.subtract && p.names(c) })
}

func (p part) names(c Candidate) bool {
	switch p.kind {
	case all:
		return true
	case running:
		return c.Running
	case stopped:
		return !c.Running
	case byTag:
		return slices.Contains(c.Tags, p.tag)
	case byUID:
		return strings.EqualFold(c.UID, p.uid)
	default:
		return p.low <= c.ID && c.ID <= p.high
	}
}

// Of writes ids as the selector that chooses exactly them, such as 1-4,7.
func Of(ids []int) string {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	var parts []string
	for len(ids) > 0 {
		n := 1
		for n < len(ids) && ids[n] == ids[0]+n {
			n++
		}
		part := strconv.Itoa(ids[0])
		if n > 1 {
			part += "-" + strconv.Itoa(ids[n-1])
		}
		parts, ids = append(parts, part), ids[n:]
	}
	return strings.Join(parts, ",")
}
