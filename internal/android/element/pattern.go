package element

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// A match cannot be interrupted, and at worst takes a step for each instruction
// of the pattern and each byte of the text. So that product is bounded beforehand.
const (
	maxPattern     = 4096 // bytes
	maxPatternSize = 20_000
	maxWork        = 200_000_000 // a few seconds at worst
)

// ErrRunaway refuses a search that could take very long.
var ErrRunaway = errors.New("the pattern could take too long on this much text; shorten it, or write * or + for a count such as {0,1000}")

// Pattern is a checked regular expression. It is compiled when first used, as
// that can cost a thousand times more than checking it.
type Pattern struct {
	size     int // about the number of its instructions
	compiled func() *regexp.Regexp
}

// ParsePattern checks a regular expression. Its errors do not quote the pattern,
// which may hold a secret.
func ParsePattern(source string) (Pattern, error) {
	if len(source) > maxPattern {
		return Pattern{}, fmt.Errorf("the regular expression is too long: the limit is %d bytes", maxPattern)
	}
	re, err := parseQuickly(source)
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		fix := `put \ before a character that is meant literally`
		if e.Code == syntax.ErrInvalidPerlOp || e.Code == syntax.ErrInvalidNamedCapture || e.Code == syntax.ErrInvalidEscape {
			fix = "the syntax is RE2, which has no lookaround or backreferences"
		}
		return Pattern{}, fmt.Errorf("the regular expression is not valid: %s; %s", e.Code, fix)
	} else if err != nil {
		return Pattern{}, err
	}
	p := Pattern{size: sizeOf(re), compiled: sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })}
	if p.size > maxPatternSize {
		return Pattern{}, fmt.Errorf("the regular expression repeats too much: written out, the limit is %d parts; write * or + for a count such as {0,1000}", maxPatternSize)
	}
	return p, nil
}

var flags = regexp.MustCompile(`\(\?[imsU]+(-[msU]+)?[:)]`)

// parseQuickly parses a pattern as if it minded letter case. To ignore that, the
// parser visits every character of a range, which for a wide one takes milliseconds.
func parseQuickly(source string) (*syntax.Regexp, error) {
	return syntax.Parse(flags.ReplaceAllStringFunc(source, func(group string) string { return strings.ReplaceAll(group, "i", "s") }), syntax.Perl)
}

func sizeOf(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += sizeOf(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(re.Min, re.Max, 1)
	}
	return size
}

// Find returns the first match in text and then its groups, or nil.
func (p Pattern) Find(text string) ([]string, error) {
	if p.overworks(len(text)) {
		return nil, ErrRunaway
	}
	return p.compiled().FindStringSubmatch(text), nil
}

func (p Pattern) overworks(bytes int) bool { return int64(p.size)*int64(bytes) > maxWork }
