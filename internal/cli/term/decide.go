package term

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	xterm "golang.org/x/term"
)

// Decide asks for a line until ctx ends. What was typed before the question was
// shown is thrown away, since it cannot be an answer to it.
func (s Streams) Decide(ctx context.Context, question string) (string, error) {
	f, ok := s.In.(*os.File)
	if !ok {
		return "", errors.New("cannot ask without a terminal")
	}
	line, err := s.prompt(patientReader{ctx, f}, func(t *xterm.Terminal) (string, error) {
		discardInput(f)
		t.SetPrompt(Clean(question) + " ")
		return t.ReadLine()
	})
	if err != nil && ctx.Err() != nil {
		fmt.Fprintln(s.Err.W)
	}
	return line, err
}

// patientReader reads a terminal, and leaves no read behind when its context ends.
type patientReader struct {
	ctx context.Context
	f   *os.File
}

func (r patientReader) Read(p []byte) (int, error) {
	for r.ctx.Err() == nil {
		if readable(r.f, 100*time.Millisecond) {
			return r.f.Read(p)
		}
	}
	return 0, r.ctx.Err()
}
