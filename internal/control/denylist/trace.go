package denylist

import (
	"path"
	"slices"
	"strings"
)

const (
	// maxBytes bounds a command's text; the parser's stack grows with it.
	maxBytes = 64 << 10
	// maxWork bounds the bytes looked at, which loops and variables multiply.
	maxWork  = 2 << 20
	maxDepth = 64
	maxPath  = 256

	// redirect is the name of the call that stands for "> file".
	redirect = ">"
	// unknown stands for text that only the device can tell.
	unknown = "$?"
)

// call is one program that a command would run.
type call struct {
	name string // without its folder
	args []string
	dir  string
}

func (c call) String() string { return strings.Join(append([]string{c.name}, c.args...), " ") }

// tracer goes through a command in order, taking every branch, and lists its calls.
type tracer struct {
	calls       []call
	dir         string
	vars        map[string]string
	work, depth int
	gaveUp      bool
}

// trace returns the calls of argv, and whether those are all of them.
func trace(argv []string) (calls []call, complete bool) {
	// These are as adbd starts its shell.
	t := &tracer{dir: "/", vars: map[string]string{"EXTERNAL_STORAGE": "/sdcard", "ANDROID_DATA": "/data", "ANDROID_ROOT": "/system"}}
	if len(argv) > 0 && strings.ContainsAny(argv[0], " \t\n;&|<>()$`'\"\\") {
		t.script(strings.Join(argv, " "), "")
	} else {
		t.run(argv, "")
	}
	return t.calls, !t.gaveUp
}

// spend counts work, and reports whether to go on.
func (t *tracer) spend(bytes int) bool {
	t.work += bytes + 8
	t.gaveUp = t.gaveUp || t.work > maxWork || t.depth > maxDepth
	return !t.gaveUp
}

// wrapper is a program that runs the rest of its arguments.
type wrapper struct {
	valued   string // its options that take the next argument
	operands int    // how many arguments come before the command
}

func wrapperNamed(name string) (w wrapper, ok bool) {
	switch name {
	case "toybox", "busybox", "toolbox", "nohup", "setsid", "time", "builtin", "logwrapper", "unshare", "nsenter", "command":
		return wrapper{valued: "-t"}, true
	case "env", "sudo":
		return wrapper{valued: "-u -g -C"}, true
	case "exec", "nice", "ionice", "stdbuf":
		return wrapper{valued: "-a -n -c -i -o -e"}, true
	case "timeout":
		return wrapper{valued: "-s -k --signal --kill-after", operands: 1}, true
	case "chroot", "taskset", "chrt", "flock", "runcon":
		return wrapper{operands: 1}, true
	}
	return wrapper{}, false
}

// run traces one command with the given input, and returns a guess at its output:
// enough for `echo reboot | sh` and `kill $(pidof adbd)`.
func (t *tracer) run(argv []string, input string) (output string) {
	t.depth++
	defer func() { t.depth-- }()
	if len(argv) == 0 || !t.spend(len(strings.Join(argv, " "))+len(input)) {
		return ""
	}
	name, args := path.Base(argv[0]), argv[1:]
	t.calls = append(t.calls, call{name, args, t.dir})
	if name == "command" && hasOption(args[:min(1, len(args))], "vV") {
		name = "which"
	}
	if w, ok := wrapperNamed(name); ok {
		args = afterOptions(args, w.valued)
		args = args[min(w.operands, len(args)):]
		for len(args) > 0 && strings.Contains(args[0], "=") {
			variable, value, _ := strings.Cut(args[0], "=")
			t.vars[variable], args = value, args[1:]
		}
		return t.run(args, input)
	}
	switch name {
	case "sh", "mksh", "bash", "ash", "dash", "ksh", "zsh":
		return t.shell(args, input)
	case "su":
		return t.su(args, input)
	case "eval":
		return t.script(strings.Join(args, " "), input)
	case "watch":
		return t.script(strings.Join(afterOptions(args, "-n"), " "), "")
	case "trap":
		return t.script(first(operands(args)), "")
	case "run-as":
		defer func(dir string) { t.dir = dir }(t.dir)
		t.dir = "/data/data/app"
		return t.run(afterOptions(args[min(1, len(args)):], "--user"), input)
	case "xargs":
		return t.xargs(args, input)
	case "find":
		t.find(args)
	case "cd":
		if t.dir = resolve(t.dir, first(append(operands(args), unknown))); len(t.dir) > maxPath {
			t.dir = "/" + unknown
		}
	case "echo", "printf", "which", "pidof", "pgrep":
		return strings.ReplaceAll(strings.Join(printed(name, args), " "), `\n`, "\n")
	case "grep":
		return first(operands(args))
	case "cat", "awk", "cut", "head", "tail", "tr", "tee":
		if input != "" {
			return input
		}
	}
	return unknown
}

func printed(program string, args []string) []string {
	if args = afterOptions(args, ""); program == "printf" && strings.Contains(first(args), "%") {
		return args[1:]
	}
	return args
}

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}

// afterOptions skips leading options, and the values of those listed in valued.
func afterOptions(args []string, valued string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		if args = args[1:]; option == "--" {
			break
		}
		if len(args) > 0 && slices.Contains(strings.Fields(valued), option) {
			args = args[1:]
		}
	}
	return args
}

// hasOption reports whether any of the letters is among the short options in args.
func hasOption(args []string, letters string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, letters)
	})
}

func (t *tracer) shell(args []string, input string) string {
	defer func(dir string) { t.dir = dir }(t.dir)
	rest := afterOptions(args, "-o -eo -euo")
	options, args := args[:len(args)-len(rest)], rest
	switch {
	case hasOption(options, "c") && len(args) > 0:
		for i, arg := range args[1:min(len(args), 11)] {
			t.vars[string(rune('0'+i))] = arg
		}
		t.vars["@"] = strings.Join(args[min(2, len(args)):], " ")
		t.vars["*"] = t.vars["@"]
		return t.script(args[0], input)
	case len(args) == 0 || hasOption(options, "s"):
		return t.script(input, "")
	}
	return unknown // a file on the device
}

// su reads both Android's own `su WHO COMMAND...` and the `su -c LINE` of rooted phones.
func (t *tracer) su(args []string, input string) string {
	defer func(dir string) { t.dir = dir }(t.dir)
	for user := false; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "--command", strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c"):
			return t.script(strings.Join(args[1:], " "), input)
		case strings.HasPrefix(arg, "--command="):
			return t.script(strings.TrimPrefix(strings.Join(args, " "), "--command="), input)
		case (arg == "-s" || arg == "--shell") && len(args) > 1:
			args = args[1:]
		case strings.HasPrefix(arg, "-"):
		case !user:
			user = true
		case strings.ContainsAny(arg, " ;"):
			return t.script(strings.Join(args, " "), input)
		default:
			return t.run(args, input)
		}
	}
	return t.script(input, "")
}

func (t *tracer) xargs(args []string, input string) string {
	command := afterOptions(args, "-n -s -E -I -P -L -d -a")
	if len(command) == 0 {
		return input
	}
	var mark string
	for i, option := range args[:len(args)-len(command)] {
		if rest, ok := strings.CutPrefix(option, "-I"); ok {
			if mark = rest; mark == "" {
				mark = args[i+1]
			}
		}
	}
	if mark == "" {
		if strings.Contains(input, unknown) {
			// It may be nothing. Otherwise it could spoil a line that su joins it to.
			t.run(command, "")
		}
		return t.run(slices.Concat(command, strings.Fields(input)), "")
	}
	command = slices.Clone(command)
	for i, arg := range command {
		if t.spend(strings.Count(arg, mark) * len(input)) {
			command[i] = strings.ReplaceAll(arg, mark, strings.TrimSpace(input))
		}
	}
	return t.run(command, "")
}

func (t *tracer) find(args []string) {
	for i := 0; i < len(args); i++ {
		if args[i] != "-exec" && args[i] != "-execdir" && args[i] != "-ok" {
			continue
		}
		var command []string
		for i++; i < len(args) && args[i] != ";" && args[i] != "+"; i++ {
			command = append(command, strings.ReplaceAll(args[i], "{}", unknown))
		}
		t.run(command, "")
	}
}
