package mcp

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/internal/platform/pause"
)

// ServeStdio serves one client until it closes in, or ctx ends. Its session at the gate ends with it.
func ServeStdio(ctx context.Context, opts Options, in io.Reader, out io.Writer) error {
	a := newAgent(opts, "stdio-"+rand.Text()[:10])
	var background sync.WaitGroup
	defer background.Wait()
	life, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { a.watch(life) })

	sound, feed := io.Pipe()
	w := &wire{out: out, open: map[string]bool{}}
	go func() { feed.CloseWithError(w.filter(life, in, feed)) }() // a read of stdin cannot be interrupted
	// Closing the input is what makes the SDK cancel the calls in hand, where it would wait for them.
	defer context.AfterFunc(ctx, func() { feed.Close() })()
	err := a.server.Run(context.WithoutCancel(ctx), &sdk.IOTransport{Reader: sound, Writer: w})

	if a.called.Load() {
		parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
		defer cancel()
		_, _ = a.Farm.EndAgentSession(parting, a.session) // what it leaves expires anyway
	}
	if ctx.Err() != nil || w.ended() {
		return nil
	}
	return err
}

// wire stands between the SDK and the two pipes. Left alone, the SDK ends at one
// bad line, and drops the answers that are due when its input ends.
type wire struct {
	mu   sync.Mutex
	out  io.Writer
	open map[string]bool // the requests that have no answer yet
	eof  bool
}

// envelope is what the door has to know of a message.
type envelope struct {
	ID     any    `json:"id"`
	Method string `json:"method"`
	Params struct {
		RequestID any `json:"requestId"`
		Name      any `json:"name"`
	} `json:"params"`
}

// filter passes on the lines that are messages, and answers the others itself.
func (w *wire) filter(ctx context.Context, in io.Reader, to io.Writer) error {
	for lines := bufio.NewReader(in); ; {
		line, err := readLine(lines)
		if len(line) > 0 {
			if refusal := w.admit(line); refusal != nil {
				w.refuse(refusal)
			} else if _, err := to.Write(append(line, '\n')); err != nil {
				return err
			}
		}
		if err != nil {
			w.drain(ctx)
			return err
		}
	}
}

// readLine returns a line without the space around it, and of a long one just enough to show that.
func readLine(r *bufio.Reader) (line []byte, _ error) {
	for {
		part, err := r.ReadSlice('\n')
		if len(line) <= maxMessageBytes {
			line = append(line, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case len(line) > maxMessageBytes:
			return line, err
		default:
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), err
		}
	}
}

func (w *wire) admit(line []byte) *jsonrpc.Error {
	if len(line) > maxMessageBytes {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf("a message may have up to %d bytes", maxMessageBytes)}
	}
	if !json.Valid(line) {
		return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "that line is not JSON; send one JSON-RPC message on each line"}
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "that is not one JSON-RPC 2.0 message; batches are not taken"}
	}
	var m envelope
	_ = json.Unmarshal(line, &m) // parameters of another shape are the SDK's to refuse
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case m.Method == cancelMethod:
		delete(w.open, callKey("", m.Params.RequestID))
	case m.ID != nil && m.Method != "" && m.Method != "subscriptions/listen":
		w.open[callKey("", m.ID)] = true
	}
	return nil
}

func (w *wire) refuse(why *jsonrpc.Error) {
	line, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": nil, "error": why}) // of numbers and strings
	_, _ = w.Write(append(line, '\n'))                                                 // the SDK's next write fails too
}

// Write takes one whole message.
func (w *wire) Write(line []byte) (int, error) {
	var m envelope
	_ = json.Unmarshal(line, &m) // it is our own
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.Method == "" {
		delete(w.open, callKey("", m.ID))
	}
	return w.out.Write(line)
}

func (w *wire) Close() error { return nil }

// drain waits for the answers that are due.
func (w *wire) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestLimit+answerTime)
	defer cancel()
	for due := true; due; {
		w.mu.Lock()
		w.eof, due = true, len(w.open) > 0
		w.mu.Unlock()
		due = due && pause.For(ctx, 5*time.Millisecond) == nil
	}
}

func (w *wire) ended() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.eof
}
