// Package js evaluates the JavaScript of Maestro flows, in a sandbox.
//
// The interpreter, goja, cannot bound the memory of a script nor stop one inside
// a built-in function, and running out of either memory or stack ends a Go
// program. So scripts run in a child process, which is this same program, and is
// killed when it passes a limit. It gets no environment, and scripts have no way
// to a file or a socket: their requests are made by the parent, which checks them.
package js

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	defaultTimeout = 10 * time.Second
	maxMemory      = 256 << 20
	maxAtWork      = 8        // sandboxes in the whole farm
	maxResting     = 32 << 20 // bytes that a sandbox may hold and not count as at work
	maxCalls       = 2000     // in progress at once
	maxValue       = 1 << 20  // bytes in the value of a ${…}, and in a text with all of them filled in
	maxPlain       = 4096
	maxLog         = 4096 // bytes kept of one line of console.log
	maxLogs        = 200  // lines kept of one script's
)

// places has an element for each sandbox that is at work. It bounds what the scripts of all runs can take together.
var places = make(chan struct{}, maxAtWork)

// Options bounds the scripts of one run.
type Options struct {
	// Timeout is how long one script may compute; waiting for a reply or its turn does not count. Zero means 10 s.
	Timeout time.Duration
	// Hosts holds those that `http` may reach, as HOST or HOST:PORT.
	Hosts []string
	// Dry makes Expand fill in variables only, and leave any other ${…} as it is.
	Dry bool
	// Log gets each line of console.log.
	Log func(string)
}

// Engine holds the variables of one run. It starts its sandbox when a script
// first needs more than a variable's value. It is not for concurrent use.
type Engine struct {
	options Options
	env     map[string]string
	copied  *string
	child   *process
	atWork  bool // it has one of the places
}

// New returns an engine, which must be closed.
func New(o Options) *Engine {
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	return &Engine{options: o, env: map[string]string{}}
}

// Close ends the sandbox, and with it `output`.
func (e *Engine) Close() {
	if e.child != nil {
		e.child.stop()
		e.child = nil
	}
	e.rest()
}

// work waits for one of the places, unless the engine has one.
func (e *Engine) work(ctx context.Context) error {
	if !e.atWork {
		select {
		case places <- struct{}{}:
			e.atWork = true
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (e *Engine) rest() {
	if e.atWork {
		<-places
		e.atWork = false
	}
}

// Set gives a variable of the present scope a value.
func (e *Engine) Set(name, value string) { e.env[name] = value }

// Scope starts a scope that sees the variables set so far. leave forgets all that were set since.
func (e *Engine) Scope() (leave func()) {
	outer := e.env
	e.env = maps.Clone(outer)
	return func() { e.env = outer }
}

// Copy sets maestro.copiedText.
func (e *Engine) Copy(text string) { e.copied = &text }

// Copied returns what Copy was last given, or "".
func (e *Engine) Copied() string { return *cmp.Or(e.copied, new("")) }

// Error is a script that failed, or was stopped.
type Error struct {
	// Line and Column are within the script, and 0 if unknown.
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return e.Message }

// Expand fills in the ${…} of a text. An error is an *Error, or the cause of ctx's end.
func (e *Engine) Expand(ctx context.Context, text string) (string, error) {
	var out strings.Builder
	for _, part := range Split(text) {
		value := part.Text
		if part.Script {
			var err error
			if value, err = e.value(ctx, strings.TrimSpace(part.Text)); err != nil {
				return "", err
			}
		}
		if out.Len()+len(value) > maxValue {
			return "", errTooLong
		}
		out.WriteString(value)
	}
	return out.String(), nil
}

var (
	errTooLong = &Error{Message: "the text would be too long: the limit is " + humanize.IBytes(maxValue)}

	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// builtIn are the names that no variable replaces.
	builtIn = []string{"http", "faker", "output", "maestro", "json", "relativePoint", "console", "true", "false", "null", "undefined"}
)

// variable returns the value of a script that needs no interpreter.
func variable(script string, env map[string]string) (string, bool) {
	value, ok := env[script]
	return value, script == "" || ok && identifier.MatchString(script) && !slices.Contains(builtIn, script)
}

// Unset returns the names that a text's ${…} hold alone, and that no variable has.
func (e *Engine) Unset(text string) (names []string) {
	for _, part := range Split(text) {
		name := strings.TrimSpace(part.Text)
		if _, set := e.env[name]; part.Script && !set && identifier.MatchString(name) && !slices.Contains(builtIn, name) {
			names = append(names, name)
		}
	}
	return names
}

// Plain fills in a short text whose ${…} hold nothing but the names of variables.
func Plain(text string, env map[string]string) (filled string, ok bool) {
	for _, part := range Split(text) {
		value := part.Text
		if part.Script {
			if value, ok = variable(strings.TrimSpace(part.Text), env); !ok {
				return "", false
			}
		}
		if filled += value; len(filled) > maxPlain {
			return "", false
		}
	}
	return filled, true
}

func (e *Engine) value(ctx context.Context, script string) (string, error) {
	if value, ok := variable(script, e.env); ok {
		return value, nil
	}
	if e.options.Dry {
		return "${" + script + "}", nil
	}
	return e.evaluate(ctx, job{Source: script, WantValue: true})
}

// Run runs a script for what it does. Its errors are as Expand's.
func (e *Engine) Run(ctx context.Context, source string) error {
	_, err := e.evaluate(ctx, job{Source: source})
	return err
}

func (e *Engine) evaluate(ctx context.Context, j job) (value string, err error) {
	if e.child == nil {
		if e.child, err = start(ctx); err != nil {
			return "", cmp.Or[error](context.Cause(ctx), &Error{Message: fmt.Sprintf("the sandbox for scripts did not start: %v", err)})
		}
	}
	j.Env, j.Copied = e.env, e.copied
	end, err := e.converse(ctx, j)
	switch {
	case err != nil:
		e.Close()
		return "", err
	case end.Error != nil:
		return "", end.Error
	}
	return end.Value, nil
}

// converse serves a script until it ends. After an error the sandbox is unfit for use.
func (e *Engine) converse(ctx context.Context, j job) (event, error) {
	left, requests := e.options.Timeout, 0
	var say any = j
	for {
		if err := e.work(ctx); err != nil {
			return event{}, err
		}
		began := time.Now()
		ev, err := e.child.exchange(ctx, say, left)
		left, say = left-time.Since(began), nil
		if ev.Resting {
			e.rest()
		}
		switch {
		case ctx.Err() != nil:
			return ev, context.Cause(ctx)
		case err != nil && left <= 0:
			return ev, &Error{Message: fmt.Sprintf("the script was stopped after %s; look for a loop or a pattern that never ends, or raise automation.script_timeout", e.options.Timeout)}
		case err != nil:
			return ev, e.child.epitaph()
		case ev.Log != nil:
			if e.options.Log != nil {
				e.options.Log(*ev.Log)
			}
		case ev.Request == nil:
			return ev, nil
		case requests == maxRequests:
			return ev, &Error{Message: fmt.Sprintf("the script was stopped after %d requests, which is the limit for one script", maxRequests)}
		default:
			requests++
			say = send(ctx, e.options.Hosts, ev.Request)
		}
	}
}
