package maestro

import (
	"math"
	"strconv"
)

// block is the commands of a runFlow or a retry: a file's, or its own.
type block struct {
	source string // the file as it is written, if any
	env    []entry
	flow   *file
}

type (
	runFlow struct {
		when condition
		block
	}
	repeat struct {
		while    condition
		times    late[int]
		commands []*command
	}
	retry struct {
		retries late[int]
		block
	}
)

// forEver is the times of a repeat that gives none.
var forEver = strconv.Itoa(math.MaxInt32)

func (o *options) block() block {
	b := block{env: o.entries("env")}
	switch name, commands := o.get("file"), o.get("commands"); {
	case name != nil && commands != nil:
		o.problem(name, `%s takes "file" or "commands", not both; remove one`, o.name)
	case name != nil:
		b.source, b.flow = name.Value, o.subflow(name)
	case commands != nil:
		b.flow = &file{commands: o.commands(commands, "commands")}
	default:
		o.lack(`"file" or "commands"`)
	}
	return b
}

func readRunFlow(o *options) action {
	when := o.condition("when")
	defer o.under(when)()
	return runFlow{when, o.block()}
}

func readRepeat(o *options) action {
	r := repeat{while: o.condition("while"), times: lateOr(o, "times", anyWhole, forEver)}
	defer o.under(r.while)()
	if commands := o.required("commands"); commands != nil {
		r.commands = o.commands(commands, "commands")
	}
	return r
}

func readRetry(o *options) action {
	return retry{lateOr(o, "maxRetries", anyWhole, "1"), o.block()}
}
