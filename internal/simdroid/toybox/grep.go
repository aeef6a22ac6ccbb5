package toybox

import (
	"context"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const maxExpression = 4096

// extended rewrites a basic regular expression, in which a backslash is what
// makes these characters special.
func extended(basic string) string {
	var b strings.Builder
	for i := 0; i < len(basic); i++ {
		const swapped = "|+?(){}"
		switch {
		case basic[i] == '\\' && i+1 < len(basic):
			if i++; strings.IndexByte(swapped, basic[i]) < 0 {
				b.WriteByte('\\')
			}
		case strings.IndexByte(swapped, basic[i]) >= 0, i == 0 && basic[i] == '*':
			b.WriteByte('\\')
		}
		b.WriteByte(basic[i])
	}
	return b.String()
}

func (c *call) expression(patterns []string) (*regexp.Regexp, error) {
	patterns = strings.Split(strings.Join(patterns, "\n"), "\n")
	for i, p := range patterns {
		if c.has("F") {
			patterns[i] = regexp.QuoteMeta(p)
		} else if !c.has("E") {
			patterns[i] = extended(p)
		}
	}
	expr := "(?:" + strings.Join(patterns, "|") + ")"
	if c.has("x") {
		expr = "^" + expr + "$"
	} else if c.has("w") {
		expr = `\b` + expr + `\b`
	}
	if c.has("i") {
		expr = "(?i)" + expr
	}
	// A counted repeat multiplies the size of the compiled expression.
	if err := c.Reserve(len(expr) * (100 + 20000*min(strings.Count(expr, "{"), 1))); err != nil {
		return nil, err
	}
	return regexp.Compile(expr)
}

func grep(ctx context.Context, c *call) {
	patterns, files := c.flags['e'], c.operands
	if patterns == nil && len(files) > 0 {
		patterns, files = files[:1], files[1:]
	}
	if patterns == nil || len(strings.Join(patterns, "|")) > maxExpression {
		c.code = c.Fail(2, "grep: no REGEX of at most %d bytes", maxExpression)
		return
	}
	re, err := c.expression(patterns)
	if err != nil {
		c.code = c.Fail(2, "grep: bad regex '%s': %v", patterns[0], err)
		return
	}
	if c.has("s") {
		c.Stderr = io.Discard
	}
	found := false
	c.eachInput(ctx, files, func(name string, r io.Reader) error {
		s := &search{call: c, re: re, before: min(c.number('B', c.number('C', 0)), 1000), after: c.number('A', c.number('C', 0))}
		if name == "-" {
			name = "(standard input)"
		}
		if c.has("H") || len(files) > 1 && !c.has("h") {
			s.name = name
		}
		most := c.number('m', -1)
		err := c.eachLine(r, func(line string) bool {
			s.line(chomp(line))
			return s.full == nil && (s.matches == 0 || !c.has("ql")) && (s.matches != most || s.owed > 0)
		})
		if s.full != nil {
			return s.full
		}
		found = found || s.matches > 0
		s.summarise(name)
		return err
	})
	switch {
	case c.code != 0 && (!found || !c.has("q")):
		c.code = 2
	case found:
		c.code = 0
	default:
		c.code = 1
	}
}

// search is grep's progress through one file.
type search struct {
	*call
	re            *regexp.Regexp
	name          string // to put before each line
	before, after int64

	number, shown, matches int64
	owed                   int64    // lines of context still to show
	recent                 []string // lines that may become context
	full                   error
}

func (s *search) line(text string) {
	s.number++
	matched := s.re.MatchString(text) != s.has("v")
	if matched {
		s.matches++
	}
	switch {
	case s.has("qlc"):
	case matched && s.has("o"):
		for _, part := range s.re.FindAllString(text, 1<<16) {
			if part != "" {
				s.show(s.number, ":", part)
			}
		}
	case matched:
		for len(s.recent) > 0 {
			s.show(s.number-int64(len(s.recent)), "-", s.recent[0])
			s.forget()
		}
		s.show(s.number, ":", text)
		s.owed = s.after
	case s.owed > 0:
		s.show(s.number, "-", text)
		s.owed--
	case s.before > 0:
		if s.recent, s.full = append(s.recent, text), s.Reserve(len(text)); int64(len(s.recent)) > s.before {
			s.forget()
		}
	}
}

func (s *search) summarise(name string) {
	switch {
	case s.has("q"):
	case s.has("l") && s.matches > 0:
		s.Printf("%s\n", name)
	case s.has("c") && s.name != "":
		s.Printf("%s:%d\n", name, s.matches)
	case s.has("c"):
		s.Printf("%d\n", s.matches)
	}
}

func (s *search) forget() {
	_ = s.Reserve(-len(s.recent[0])) // a refund cannot fail
	s.recent[0], s.recent = "", s.recent[1:]
}

func (s *search) show(number int64, mark, text string) {
	if s.has("n") {
		text = strconv.FormatInt(number, 10) + mark + text
	}
	if s.name != "" {
		text = s.name + mark + text
	}
	if s.before+s.after > 0 && s.shown > 0 && number > s.shown+1 {
		text = "--\n" + text
	}
	s.shown = number
	s.Printf("%s\n", text)
}
