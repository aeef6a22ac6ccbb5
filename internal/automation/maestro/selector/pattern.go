package selector

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// MaxPattern is the most bytes in a text or an id.
const MaxPattern = 8 << 10

// patience is how long one look at the screen may take.
const patience = 2 * time.Second

// ErrRunaway is wrapped by the error for a selector that takes too long.
var ErrRunaway = errors.New("takes too long to match")

// pattern matches whole texts, in any letter case.
type pattern struct {
	source string
	re     *regexp2.Regexp // nil if the source stands for itself
}

// compile takes what is no Java pattern literally, as Maestro does.
func compile(source string) (*pattern, error) {
	if len(source) > MaxPattern {
		return nil, fmt.Errorf("a text or an id has %d bytes: the limit is %d; match its start, and .* for the rest", len(source), MaxPattern)
	}
	p := &pattern{source: source}
	if !strings.ContainsAny(source, `\.[{(*+?^$|`) {
		return p, nil
	}
	translated, ok := fromJava(source)
	if !ok {
		return p, nil
	}
	const flags = regexp2.IgnoreCase | regexp2.Singleline | regexp2.Multiline
	if re, err := regexp2.Compile(`\A(?:`+translated+`)\z`, flags, regexp2.OptionMaintainCaptureOrder()); err == nil {
		re.MatchTimeout, p.re = patience, re
	}
	return p, nil
}

func (p *pattern) matches(text string) (bool, error) {
	if p.re == nil {
		return strings.EqualFold(p.source, text), nil
	}
	ok, err := p.re.MatchString(text)
	if err != nil { // which quotes the screen
		return false, fmt.Errorf("a pattern %w; avoid a repeat within a repeat, such as (.*)*, in %q", ErrRunaway, p.source)
	}
	return ok, nil
}
