package selector

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// MaxPattern is the most bytes in a text or an id.
const MaxPattern = 8 << 10

// How long one pattern may take over one text, and a selector over one screen.
// Both leave room for a machine that is very busy.
const (
	patience       = 2 * time.Second
	screenPatience = 10 * time.Second
)

// ErrRunaway is wrapped by the error for a selector that takes too long.
var ErrRunaway = errors.New("takes too long to match")

// pattern reports whether it matches the whole of a text, in any letter case.
type pattern func(text string) (bool, error)

// compile takes what is no Java pattern literally, as Maestro does.
func compile(source string) (pattern, error) {
	if len(source) > MaxPattern {
		return nil, fmt.Errorf("a text or an id has %d bytes: the limit is %d; match its start, and .* for the rest", len(source), MaxPattern)
	}
	if translated, ok := fromJava(source); ok && strings.ContainsAny(source, `\.[{(*+?^$|`) {
		if p := linear(translated); p != nil {
			return p, nil
		}
		if p := backtracking(translated, source); p != nil {
			return p, nil
		}
	}
	return func(text string) (bool, error) { return strings.EqualFold(source, text), nil }, nil
}

func whole(translated string) string { return `(?ism)\A(?:` + translated + `)\z` }

// linear returns nil unless Go's own engine, which cannot run away, reads the pattern as Java does.
func linear(translated string) pattern {
	re, err := regexp.Compile(whole(translated))
	if err != nil || strings.Contains(strings.ToLower(translated), `\b`) { // its words are of ASCII only
		return nil
	}
	return func(text string) (bool, error) { return re.MatchString(text), nil }
}

// backtracking has lookaround, back references and the rest. It returns nil for an invalid pattern.
func backtracking(translated, source string) pattern {
	re, err := regexp2.Compile(whole(translated), regexp2.OptionMaintainCaptureOrder())
	if err != nil {
		return nil
	}
	re.MatchTimeout = patience
	return func(text string) (bool, error) {
		ok, err := re.MatchString(text)
		if err != nil { // which quotes the screen
			return false, fmt.Errorf("a pattern %w; avoid a repeat within a repeat, such as (.*)*, in %q", ErrRunaway, source)
		}
		return ok, nil
	}
}
