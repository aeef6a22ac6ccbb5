package flow

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Values holds variables by name.
type Values map[string]string

// Text is a string with places for variables. It is split when the flow is
// read, so nothing in a variable's value can ever be taken for syntax.
type Text struct {
	parts []part
	// regex is set if the text is a regular expression, where values are escaped.
	regex bool
}

type part struct {
	text     string
	variable bool
	// secret is the name of one in the vault, which text stands for.
	secret string
}

// IsZero reports whether t is empty whatever the variables hold.
func (t Text) IsZero() bool { return len(t.parts) == 0 }

// Expand fills in the variables. One that values lacks stays "{name}", which
// is how a secret is kept out of a message.
func (t Text) Expand(values Values) string {
	var out strings.Builder
	for _, p := range t.parts {
		switch value, known := values[p.text]; {
		case !p.variable:
			out.WriteString(p.text)
		case !known:
			out.WriteString("{" + p.text + "}")
		case t.regex:
			out.WriteString(regexp.QuoteMeta(value))
		default:
			out.WriteString(value)
		}
	}
	return out.String()
}

// Fill is Expand with the vault's secrets too. Each value passes through escape, unless that is nil.
func (t Text) Fill(values, secrets Values, escape func(string) string) string {
	var out strings.Builder
	for _, p := range t.parts {
		value := Text{parts: []part{p}}.Expand(values)
		if secret, known := secrets[p.secret]; known {
			value = secret
		}
		if escape != nil && (p.variable || p.secret != "") {
			value = escape(value)
		}
		out.WriteString(value)
	}
	return out.String()
}

// Variables returns the names that t uses.
func (t Text) Variables() []string {
	var names []string
	for _, p := range t.parts {
		if p.variable {
			names = append(names, p.text)
		}
	}
	return names
}

// splitText finds the variables in s. Braces around anything but a name stand
// for themselves, so \d{3} and \p{L} need no doubling.
func splitText(s string, regex bool) Text { return splitParts(s, regex, false) }

func splitParts(s string, regex, secrets bool) Text {
	t := Text{regex: regex}
	var literal strings.Builder
	flush := func() {
		if literal.Len() > 0 {
			t.parts = append(t.parts, part{text: literal.String()})
			literal.Reset()
		}
	}
	for s != "" {
		written, secret := leadingSecret(s)
		switch name, ok := leadingVariable(s); {
		case secrets && secret != "":
			flush()
			t.parts = append(t.parts, part{text: written, secret: secret})
			s = s[len(written):]
		case ok:
			flush()
			t.parts = append(t.parts, part{text: name, variable: true})
			s = s[len(name)+2:]
		case strings.HasPrefix(s, "{{"), strings.HasPrefix(s, "}}"):
			literal.WriteByte(s[0])
			s = s[2:]
		default:
			n := 1
			if regex {
				n = max(escapeLength(s), 1)
			}
			literal.WriteString(s[:n])
			s = s[n:]
		}
	}
	flush()
	return t
}

func leadingVariable(s string) (name string, ok bool) {
	if s[0] != '{' {
		return "", false
	}
	name, _, ok = strings.Cut(s[1:min(len(s), len(PoolPrefix)+maxName+2)], "}")
	return name, ok && isVariable(name)
}

func isVariable(s string) bool { return isName(strings.TrimPrefix(s, PoolPrefix)) }

// escapeLength returns how much of a regular expression's leading escape is
// beyond the reach of variables: \\, a lone \{, or \p{Greek} up to its brace.
func escapeLength(s string) int {
	switch {
	case len(s) < 2 || s[0] != '\\':
		return 0
	case s[1] == '\\', s[1] == '{' && !strings.HasPrefix(s[2:], "{"):
		return 2
	case strings.ContainsRune("pPx", rune(s[1])) && strings.HasPrefix(s[2:], "{") && !strings.HasPrefix(s[2:], "{{"):
		return 3
	}
	return 0
}

func isName(s string) bool {
	for i, c := range s {
		if !unicode.IsLetter(c) && c != '_' && (i == 0 || !unicode.IsDigit(c) && c != '-') {
			return false
		}
	}
	return s != "" && len(s) <= maxName
}

// text reads a scalar that may use variables.
func (p *parser) text(n *yamldoc.Node, what string) Text {
	s, _ := p.scalar(n, what)
	return p.split(n, s, false)
}

func (p *parser) split(at *yamldoc.Node, s string, regex bool) Text {
	for _, name := range splitParts(s, regex, true).Secrets() {
		p.flow.strays = append(p.flow.strays, p.reference(name, at))
	}
	t := splitText(s, regex)
	for _, name := range t.Variables() {
		p.useVariable(name, at)
	}
	return t
}

// pattern reads a regular expression that may use variables.
func (p *parser) pattern(n *yamldoc.Node, what string) Text {
	s, _ := p.scalar(n, what)
	t := p.split(n, s, true)
	p.checkTwice(n, t, func(s string) error {
		_, err := element.ParsePattern(s)
		return err
	})
	return t
}

// checkedText reads a scalar that must pass test once its variables are filled in.
func (p *parser) checkedText(n *yamldoc.Node, what string, test func(string) error) Text {
	s, ok := p.scalar(n, what)
	t := p.split(n, s, false)
	if ok {
		p.check(n, t, test)
	}
	return t
}

// check is a test that a text must pass, and where the text is.
type check struct {
	line, column int
	text         Text
	test         func(string) error
}

// check tests t now if it can, or else leaves that to Check.
func (p *parser) check(at *yamldoc.Node, t Text, test func(string) error) {
	if len(t.Variables()) > 0 {
		p.flow.pending = append(p.flow.pending, check{at.Line, at.Column, t, test})
	} else if err := test(t.Expand(nil)); err != nil {
		p.problem(at, "%v", err)
	}
}

// checkTwice is check for a test that the fixed parts of t can already fail:
// it also runs now, with a harmless value for each variable.
func (p *parser) checkTwice(at *yamldoc.Node, t Text, test func(string) error) {
	harmless := Values{}
	for _, name := range t.Variables() {
		harmless[name] = "1"
	}
	if err := test(t.Expand(harmless)); err != nil {
		p.problem(at, "%v", err)
	} else if len(harmless) > 0 {
		p.check(at, t, test)
	}
}
