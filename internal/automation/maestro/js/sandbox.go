package js

import (
	_ "embed" // for the prelude
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/superfarm/superfarm/internal/automation/maestro/fake"
)

// Any program that links this package can be its own sandbox, a test's too, with
// no help from its main function.
func init() {
	if len(os.Args) == 1 && os.Args[0] == sandboxName {
		fmt.Fprintln(os.Stderr, serve(os.Stdin, os.Stdout))
		os.Exit(1)
	}
}

//go:embed prelude.js
var prelude string

// sandbox is the child's end.
type sandbox struct {
	vm   *goja.Runtime
	in   chan json.RawMessage
	out  *json.Encoder
	logs int // of the present job
}

// serve runs jobs until the parent goes. It returns only if it cannot begin.
func serve(in io.Reader, out io.Writer) error {
	time.Local = time.UTC
	debug.SetMaxStack(maxMemory / 16)
	debug.SetMemoryLimit(maxMemory * 3 / 4) // so that garbage does not count
	if err := limitAddressSpace(4 * maxMemory); err != nil {
		return err
	}
	s := &sandbox{vm: goja.New(), in: make(chan json.RawMessage), out: json.NewEncoder(out)}
	go s.listen(json.NewDecoder(in))
	s.vm.SetMaxCallStackSize(maxCalls)
	// A script could otherwise name a file of the host's as its source map.
	s.vm.SetParserOptions(parser.WithDisableSourceMaps)
	var setUp func(host map[string]any) goja.Value
	var run func(source string, wantValue bool, env map[string]string, copied *string) (string, error)
	value, err := s.vm.RunScript("prelude", prelude)
	if err == nil {
		err = s.vm.ExportTo(value, &setUp)
	}
	if err == nil {
		err = s.vm.ExportTo(setUp(map[string]any{
			"log": s.log, "send": s.send, "builtIn": builtIn, "fakerKinds": fake.Kinds(), "fakerKind": fakerKind, "fake": fake.Make,
		}), &run)
	}
	if err != nil {
		return err
	}
	for s.say(event{}); ; {
		var j job
		s.hear(&j)
		s.logs = 0
		done := watchMemory()
		value, err := run(j.Source, j.WantValue, j.Env, j.Copied)
		done()
		switch {
		case err != nil:
			s.say(event{Error: describe(err)})
		case len(value) > maxValue:
			s.say(event{Error: errTooLong})
		default:
			s.say(event{Value: value})
		}
	}
}

// listen ends the process with its parent, even in the middle of a script.
func (s *sandbox) listen(in *json.Decoder) {
	for {
		var message json.RawMessage
		if in.Decode(&message) != nil {
			os.Exit(0)
		}
		s.in <- message
	}
}

func (s *sandbox) hear(into any) {
	if json.Unmarshal(<-s.in, into) != nil {
		os.Exit(1)
	}
}

func (s *sandbox) say(ev event) {
	ev.Resting = ev.Log == nil && shrink()
	if s.out.Encode(ev) != nil {
		os.Exit(1)
	}
}

func heap(class string) uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/" + class + ":bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// shrink reports whether the process holds at most maxResting, if need be after giving its garbage back.
func shrink() bool {
	small := func() bool { return heap("objects")+heap("free") <= maxResting }
	if !small() {
		debug.FreeOSMemory()
	}
	return small()
}

// watchMemory ends the process if its heap passes the limit before done is called.
func watchMemory() (done func()) {
	check := func() {
		if heap("objects") > maxMemory {
			fmt.Fprintln(os.Stderr, outOfMemory)
			os.Exit(1)
		}
	}
	stop := make(chan struct{})
	go func() {
		for tick := time.Tick(5 * time.Millisecond); ; check() {
			select {
			case <-stop:
				return
			case <-tick:
			}
		}
	}()
	return func() { close(stop); check() }
}

func (s *sandbox) log(line string) {
	switch s.logs++; {
	case s.logs <= maxLogs:
		s.say(event{Log: new(shortened(line))})
	case s.logs == maxLogs+1:
		s.say(event{Log: new("(the rest of this script's log is left out)")})
	}
}

// shortened drops a long text whole. Its start could hold part of a secret, which nothing would then know to hide.
func shortened(text string) string {
	if len(text) > maxLog {
		return fmt.Sprintf("(%d bytes, which are too many to show)", len(text))
	}
	return text
}

// send takes a request, and returns its response, as JSON.
func (s *sandbox) send(text string) string {
	var r request
	if len(text) > maxBody || json.Unmarshal([]byte(text), &r) != nil {
		panic(s.vm.NewTypeError("the request is too large: the limit is %d MiB", maxBody>>20))
	}
	s.say(event{Request: &r})
	return string(<-s.in)
}

// evalName is goja's for the text given to eval.
const evalName = "<eval>"

var syntaxPlace = regexp.MustCompile(`(?: at )?` + evalName + `:(?: Line )?(\d+):(\d+) ?`)

func describe(err error) *Error {
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return &Error{Message: fmt.Sprintf("the script was stopped with %d calls in progress; look for a function that calls itself for ever", maxCalls)}
	}
	thrown, ok := errors.AsType[*goja.Exception](err)
	if !ok {
		return &Error{Message: shortened(err.Error())}
	}
	e := &Error{Message: strings.Replace(shortened(thrown.Value().String()), "SyntaxError: SyntaxError:", "SyntaxError:", 1)}
	if place := syntaxPlace.FindStringSubmatch(e.Message); place != nil {
		e.Line, _ = strconv.Atoi(place[1])
		e.Column, _ = strconv.Atoi(place[2])
		e.Message = strings.Replace(e.Message, place[0], "", 1)
		return e
	}
	// The outermost call is surely in this script. Others may be in functions that earlier ones left in output.
	for _, frame := range slices.Backward(thrown.Stack()) {
		if frame.SrcName() == evalName {
			e.Line, e.Column = frame.Position().Line, frame.Position().Column
			break
		}
	}
	return e
}
