package selector

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// maxGroups is how deeply groups and classes may nest.
const maxGroups = 100

var (
	javaEscape = regexp.MustCompile(`(?s)^\\(?:Q.*?(?:\\E|$)|[pP](?:\{[^}]*}|.)|x\{[[:xdigit:]]+}|x..|u....|c.|k<\w+>|0[0-7]{1,3}|.)`)
	javaRepeat = regexp.MustCompile(`^\{\d+(?:,\d*)?}`)
	javaFlags  = regexp.MustCompile(`^\(\?[idmsuxU]*(?:-[idmsuxU]*)?[:)]`)

	// classes are those that Java has and regexp2 lacks, or keeps to ASCII where regexp2 does not.
	classes = map[string]string{
		"d": `0-9`, "w": `a-zA-Z0-9_`, "s": ` \t\n\x0B\f\r`, "v": `\n\x0B\f\r\x85\u2028\u2029`,
		"h":     ` \t\xA0\u1680\u180E\u2000-\u200A\u202F\u205F\u3000`,
		"Lower": `a-z`, "Upper": `A-Z`, "Alpha": `a-zA-Z`, "Digit": `0-9`, "Alnum": `a-zA-Z0-9`, "XDigit": `0-9a-fA-F`,
		"Punct": `!-/:-@\[-\x60{-~`, "Graph": `!-~`, "Print": ` -~`, "Blank": ` \t`, "Space": ` \t\n\x0B\f\r`,
		"ASCII": `\x00-\x7F`, "Cntrl": `\x00-\x1F\x7F`, "IsAlphabetic": `\p{L}\p{Nl}`, "IsLetter": `\p{L}`, "IsDigit": `\p{Nd}`,
	}
)

// fromJava rewrites a pattern of java.util.regex for regexp2, whose syntax is
// .NET's. It fails on mistakes that only Java takes for such.
func fromJava(source string) (string, bool) {
	t := translator{rest: source}
	var out strings.Builder
	for t.rest != "" && !t.failed {
		out.WriteString(t.next())
	}
	return out.String(), !t.failed && t.depth == 0
}

type translator struct {
	rest   string
	depth  int
	failed bool
}

func (t *translator) take(re *regexp.Regexp) string {
	found := re.FindString(t.rest)
	t.rest = t.rest[len(found):]
	return found
}

func (t *translator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) char() string {
	_, size := utf8.DecodeRuneInString(t.rest)
	c := t.rest[:size]
	t.rest = t.rest[size:]
	return c
}

func (t *translator) nest(by int) {
	t.depth += by
	t.failed = t.failed || t.depth < 0 || t.depth > maxGroups
}

func (t *translator) next() string {
	switch t.rest[0] {
	case '\\':
		text, _ := t.escape()
		return text
	case '[':
		return t.class()
	case '{':
		repeat := t.take(javaRepeat)
		t.failed = repeat == ""
		return repeat
	case ')':
		t.nest(-1)
	case '(':
		flags := t.take(javaFlags)
		if !strings.HasSuffix(flags, ")") {
			t.nest(1)
		}
		if flags != "" {
			return withoutJavaFlags(flags)
		}
	}
	return t.char()
}

func withoutJavaFlags(flags string) string {
	flags = strings.NewReplacer("-)", ")", "-:", ":").Replace(strings.NewReplacer("d", "", "u", "", "U", "").Replace(flags))
	if flags == "(?)" {
		return ""
	}
	return flags
}

// escape also reports whether it wrote a class.
func (t *translator) escape() (text string, isClass bool) {
	text = t.take(javaEscape)
	if text == "" {
		t.failed = true
		return "", false
	}
	letter, name := text[1:2], strings.ToLower(text[1:])
	switch letter {
	case "Q":
		return `\Q` + strings.TrimSuffix(text[2:], `\E`) + `\E`, false
	case "p", "P":
		name = strings.Trim(text[2:], "{}")
		if classes[name] == "" {
			return `\` + letter + "{" + strings.TrimPrefix(name[strings.IndexByte(name, '=')+1:], "Is") + "}", false
		}
	case "_":
		return "_", false
	case "<", "'": // which start a back reference in .NET
		return letter, false
	}
	switch {
	case text[1] >= utf8.RuneSelf:
		return text[1:], false
	case classes[name] == "":
		return text, false
	case letter == strings.ToUpper(letter):
		return "[^" + classes[name] + "]", true
	}
	return "[" + classes[name] + "]", true
}

// class writes Java's unions and intersections, [a[bc]] and [a-z&&[^q]], as
// choices and lookaheads of one character each.
func (t *translator) class() string {
	t.skip("[")
	t.nest(1)
	defer t.nest(-1)
	negated := t.skip("^")
	var conditions, plain string
	var choices []string
	union := func() string {
		if plain != "" {
			choices = append(choices, "["+plain+"]")
		}
		all := strings.Join(choices, "|")
		plain, choices = "", nil
		return all
	}
	for first := true; first || !t.skip("]"); first = false {
		switch {
		case t.rest == "" || t.failed:
			t.failed = true
			return ""
		case t.rest[0] == '[':
			choices = append(choices, t.class())
		case t.skip("&&"):
			conditions += "(?=" + union() + ")"
		case t.rest[0] == '\\':
			if text, isClass := t.escape(); !isClass {
				plain += text
			} else if choices = append(choices, text); t.skip("-") {
				plain += `\-`
			}
		case t.rest[0] == ']' || t.rest[0] == '^':
			plain += `\` + t.char()
		default:
			plain += t.char()
		}
	}
	if choices == nil && conditions == "" {
		return map[bool]string{false: "[", true: "[^"}[negated] + plain + "]"
	}
	// Atomic, or choices that overlap would be tried in every combination.
	class := "(?>" + conditions + "(?:" + union() + "))"
	if negated {
		return "(?:(?!" + class + `)[\s\S])`
	}
	return class
}
