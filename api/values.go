package api

import (
	"strings"
	"unicode"
)

// The limits on values and pools.
const (
	// MaxValueBytes is the size of the longest value, and of a pool's longest line.
	MaxValueBytes = 4096
	// MaxPoolBatch is how many lines one request can add to a pool.
	MaxPoolBatch = 10_000
)

// Value is a text that flows read as {NAME}.
type Value struct {
	Name     string `json:"name"`
	Value    string `json:"value"`
	Instance *int   `json:"instance,omitempty" doc:"The Android that has it; absent from a shared value."`
}

// ValueRequest stores a value.
type ValueRequest struct {
	Value string `json:"value"`
}

// ValueList is all that flows can draw on, as far as the caller reaches.
type ValueList struct {
	Shared    map[string]string         `json:"shared"`
	Instances map[int]map[string]string `json:"instances"`
	Pools     []Pool                    `json:"pools"`
}

// InstanceValues is the values of one Android.
type InstanceValues struct {
	Instance int               `json:"instance"`
	Values   map[string]string `json:"values"`
}

// Pool is a supply of lines, each of which one run gets as {pool.NAME}. The
// lines themselves are never shown.
type Pool struct {
	Name      string `json:"name"`
	Remaining int    `json:"remaining"`
	Issued    int    `json:"issued" doc:"How many it remembers having issued."`
}

// PoolList is a list of pools, by name.
type PoolList struct {
	Pools []Pool `json:"pools"`
}

// PoolRequest adds lines to a pool, and makes the pool if there is none.
type PoolRequest struct {
	Lines []string `json:"lines" doc:"Space around a line is dropped, and so are blank lines."`
}

// PoolLines returns lines as a pool keeps them, or says which of them it would
// refuse. A line that begins with a byte order mark, as in files that were
// joined, is the same line without. What is trimmed must never change: an issued
// line is known only by its digest, and would be issued again.
func PoolLines(lines []string) ([]string, error) {
	var kept []string
	for i, line := range lines {
		line = strings.TrimFunc(line, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		switch {
		case len(line) > MaxValueBytes:
			return nil, Errorf(CodeTooLarge, "line %d is too long: the limit is %d bytes", i+1, MaxValueBytes)
		case strings.Count(line, "\x00") > 1:
			return nil, Errorf(CodeValidation, "line %d holds a control character, as UTF-16 does that PowerShell's >> has added to another encoding; put those lines in a file of their own", i+1)
		case strings.ContainsFunc(line, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }):
			return nil, Errorf(CodeValidation, "line %d holds a control character; a pool takes plain text, one value on each line", i+1)
		case line != "":
			kept = append(kept, line)
		}
	}
	if len(kept) == 0 {
		return nil, Errorf(CodeValidation, "there is no line to add; a pool takes one value on each line")
	}
	return kept, nil
}

// PoolAddition is a pool after lines were added, and what became of them.
type PoolAddition struct {
	Pool
	Added      int `json:"added"`
	Duplicates int `json:"duplicates" doc:"Lines left out because the pool holds them already."`
	Spent      int `json:"spent" doc:"Lines left out because the pool has issued them."`
}

// PoolRemoval is what went with a pool.
type PoolRemoval struct {
	Name       string `json:"name"`
	Removed    int    `json:"removed" doc:"Lines that were never issued."`
	Remembered int    `json:"remembered" doc:"Issued lines that a pool of this name still refuses."`
	Forgotten  int    `json:"forgotten" doc:"Issued lines that can be added again."`
}
