package vpn

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// maxLine is the longest line that OpenVPN reads, without its line end.
const maxLine = 254

const spaces = " \t\n\v\f\r"

// A statement is one directive of an OpenVPN profile, or one inline block.
type statement struct {
	line int
	name string
	args []string
	// block is set for <name>, and body holds the lines up to </name>.
	block bool
	body  []string
	// optional is set by the prefix "setenv opt".
	optional bool
	// err is why the rest of the line could not be read.
	err error
}

// scan reads statements as read_config_file does in OpenVPN's options.c, except
// that names may have any case, lines any length, and spaces any width. The first
// line has the number first.
func scan(lines []string, first int) ([]statement, error) {
	var all []statement
	for i := 0; i < len(lines); i++ {
		words, err := split(plainStart(lines[i]))
		if len(words) == 0 && err == nil {
			continue
		}
		s := statementOf(words)
		s.line, s.err = first+i, err
		if strings.HasPrefix(s.name, "---begin") {
			return nil, invalid("line %d: a certificate or key stands outside any block; put it between tags such as <ca> and </ca>", s.line)
		}
		if len(words) == 1 && err == nil && strings.HasPrefix(s.name, "<") && strings.HasSuffix(s.name, ">") {
			s.name, s.block = s.name[1:len(s.name)-1], true
			start := i + 1
			for i = start; i < len(lines) && !closes(lines[i], s.name); {
				i++
			}
			if i == len(lines) {
				return nil, invalid("line %d: the block %.40q is never closed; the file may be cut short, or not be a profile", s.line, "<"+s.name+">")
			}
			s.body = lines[start:i]
		}
		all = append(all, s)
	}
	return all, nil
}

// plainStart is plainBlanks up to the first quote.
func plainStart(line string) string {
	quote := strings.IndexAny(line+`"`, `"'`)
	return plainBlanks(line[:quote]) + line[quote:]
}

func statementOf(words []string) statement {
	if len(words) == 0 {
		return statement{}
	}
	s := statement{name: strings.ToLower(words[0]), args: words[1:]}
	if len(s.name) > 2 {
		s.name = strings.TrimPrefix(s.name, "--")
	}
	if s.name == "setenv" && len(s.args) > 1 && s.args[0] == "opt" {
		s.name, s.args, s.optional = strings.ToLower(s.args[1]), s.args[2:], true
	}
	return s
}

// closes reports whether line ends the block. OpenVPN ignores what follows the tag.
func closes(line, name string) bool {
	line, tag := strings.TrimLeft(plainBlanks(line), spaces), "</"+name+">"
	return len(line) >= len(tag) && strings.EqualFold(line[:len(tag)], tag)
}

// The states of split, beside the quote that is open.
const between, bare = 0, 1

// split divides a line into words as OpenVPN's parse_line does. With an error
// it returns the words before the fault.
func split(line string) (words []string, err error) {
	var (
		state   byte // between, bare, or the quote that is open
		word    []byte
		escaped bool
	)
	// The line end counts: a backslash before it makes it part of the word.
	for i, c := range []byte(line + "\n") {
		if c == '\\' && !escaped && state != '\'' {
			escaped = true
			continue
		}
		space := strings.IndexByte(spaces, c) >= 0
		switch {
		case state == between && space:
		case state == between && strings.IndexByte("#;", c) >= 0:
			return words, nil
		case state == between && startsCurly(line[i:]):
			return words, errors.New(`a curly quote is no quote to OpenVPN; write " in its place`)
		case state == between && !escaped && (c == '"' || c == '\''):
			state = c
		case !escaped && (state == bare && space || state > bare && c == state):
			words, word, state = append(words, string(word)), word[:0], between
		case escaped && c != '\\' && c != '"' && !space:
			return words, errors.New(`a backslash must be doubled, as in C:\\keys\\ca.crt`)
		default:
			word, state = append(word, c), max(state, bare)
		}
		escaped = false
	}
	return words, unfinished(state)
}

// unfinished says what is wrong with a line that leaves split in a state, if anything is.
func unfinished(state byte) error {
	switch state {
	case between:
		return nil
	case bare:
		return errors.New("the line ends in a backslash")
	}
	return errors.New("a quotation mark is not closed")
}

func startsCurly(text string) bool {
	c, _ := utf8.DecodeRuneInString(text)
	return strings.ContainsRune("“‘„", c)
}

// join is the reverse of split, for words without control characters.
func join(name string, args ...string) string {
	var line strings.Builder
	line.WriteString(name)
	for _, arg := range args {
		if arg == "" || !only(arg, alphanumeric+"-_.:/?@=+*!,") {
			arg = `"` + strings.ReplaceAll(strings.ReplaceAll(arg, `\`, `\\`), `"`, `\"`) + `"`
		}
		line.WriteString(" " + arg)
	}
	return line.String()
}
