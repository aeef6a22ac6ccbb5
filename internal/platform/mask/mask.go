// Package mask takes secrets out of text.
//
// A secret is found in any letter case, across a line break, as base64 at any
// alignment and in either alphabet, and as hex. Each character of those may
// stand as itself or as an escape of a URL, of JSON or of HTML, so it does not
// matter which characters an encoder chose to escape. A long secret is sought in
// pieces, so most of one that was cut short is found too.
package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

const (
	// Mark stands where a secret was.
	Mark = "•••"
	// MinLength is the length, in characters, of the shortest secret that New takes.
	MinLength = 4
	// embedded is the length from which New's secrets are masked inside longer words too.
	embedded = 6
)

// Masker masks a fixed set of secrets. It is safe for concurrent use, and nil masks nothing.
type Masker struct{ sets []*set }

// New returns a Masker for secrets that are sought in everything. It leaves out
// those shorter than MinLength, and masks those under 6 characters only as whole words.
func New(secrets ...string) *Masker {
	return (*Masker)(nil).and(newSet(secrets, MinLength, embedded))
}

// With returns a Masker for m's secrets and some that belong to one piece of
// work, however short. Those under 4 characters are masked only as whole words:
// masked inside words, they could be read from the gaps.
func (m *Masker) With(secrets ...string) *Masker {
	if len(secrets) == 0 {
		return m
	}
	return m.and(newSet(secrets, 1, MinLength))
}

func (m *Masker) and(s *set) *Masker {
	switch {
	case len(s.patterns) == 0:
		return m
	case m == nil:
		return &Masker{[]*set{s}}
	}
	return &Masker{append(slices.Clip(m.sets), s)}
}

// A span is the bytes of a text from start up to end.
type span struct{ start, end int }

// find returns the secrets that begin in text[from:to], in order and with those that touch joined.
func (m *Masker) find(text string, from, to int) []span {
	if m == nil {
		return nil
	}
	var found []span
	for _, s := range m.sets {
		found = s.find(found, text, from, to)
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	joined := found[:0]
	for _, s := range found {
		if last := len(joined) - 1; last >= 0 && s.start <= joined[last].end {
			joined[last].end = max(joined[last].end, s.end)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

// Finds reports whether text holds a secret.
func (m *Masker) Finds(text string) bool { return len(m.find(text, 0, len(text))) > 0 }

// Text returns text with Mark in place of each secret. Mask a text before cutting it short.
func (m *Masker) Text(text string) string {
	found := m.find(text, 0, len(text))
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	at := 0
	for _, s := range found {
		out.WriteString(text[at:s.start])
		out.WriteString(Mark)
		at = s.end
	}
	out.WriteString(text[at:])
	return out.String()
}

// Bytes is Text for bytes. It does not change data. For JSON that must stay valid, use JSON.
func (m *Masker) Bytes(data []byte) []byte {
	text := string(data)
	if masked := m.Text(text); masked != text {
		return []byte(masked)
	}
	return data
}

// JSON masks the string values of a JSON document, which stays valid. Names and
// numbers are left. What is not JSON is masked as text.
func (m *Masker) JSON(data []byte) []byte {
	if !m.Finds(string(data)) {
		return data
	} else if !json.Valid(data) {
		return m.Bytes(data)
	}
	out := make([]byte, 0, len(data))
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + 1
		for ; data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		quoted := data[start : end+1]
		out, data = append(out, data[:start]...), data[end+1:]
		var text string
		if isName := bytes.HasPrefix(bytes.TrimLeft(data, " \t\r\n"), []byte(":")); !isName && json.Unmarshal(quoted, &text) == nil {
			if masked := m.Text(text); masked != text {
				quoted, _ = json.Marshal(masked) // any string has a form
			}
		}
		out = append(out, quoted...)
	}
}
