package scrcpyd

import (
	"errors"
	"fmt"
)

// The levels of the server's log.
const (
	verbose = iota
	debug
	info
	warning
	failure
)

var levels = []string{"VERBOSE", "DEBUG", "INFO", "WARN", "ERROR"}

// log writes to logcat and to the terminal.
func (s *server) log(level int, format string, args ...any) {
	if level < s.logLevel {
		return
	}
	message, out := fmt.Sprintf(format, args...), s.Stdout
	if level >= warning {
		out = s.Stderr
	}
	s.Log(levels[level][0], "scrcpy", message)
	fmt.Fprintf(out, "[server] %s: %s\n", levels[level], message)
}

// thrownError is a Java exception.
type thrownError struct{ class, message string }

func (e *thrownError) Error() string { return e.class + ": " + e.message }

func illegal(format string, args ...any) error {
	return &thrownError{"java.lang.IllegalArgumentException", fmt.Sprintf(format, args...)}
}

func ioException(err error) error { return &thrownError{"java.io.IOException", err.Error()} }

// trace logs an error with its stack, under a title or else its own message.
func (s *server) trace(title string, err error) {
	if thrown, ok := errors.AsType[*thrownError](err); ok && title == "" {
		title = thrown.message
	}
	s.log(failure, "%s\n%v\n\tat %s.main(Server.java)", title, err, MainClass)
}

// uncaught logs an exception that ends one of the server's threads.
func (s *server) uncaught(thread string, err error) {
	s.trace("Exception on thread Thread["+thread+",5,main]", err)
}
