package toybox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// duration reads a time such as 5, 0.2 or 1m. A bad one fails the command.
func (c *call) duration(text string) time.Duration {
	d, err := time.ParseDuration(text + "s")
	if err != nil || strings.HasSuffix(text, "m") {
		d, err = time.ParseDuration(text)
	}
	if err != nil || d < 0 {
		c.failf("Not a number '%s'", text)
		return 0
	}
	return d
}

func sleep(ctx context.Context, c *call) { shell.Sleep(ctx, c.duration(c.operands[0])) }

// exec runs another program in place of the command.
func (c *call) exec(ctx context.Context, args []string) {
	code, err := c.Exec(ctx, c.UID, args)
	c.check("exec "+args[0], err)
	c.code = code
}

func signal(name string) (shell.Signal, bool) {
	if n, err := strconv.ParseUint(name, 10, 6); err == nil {
		return shell.Signal(n), true
	}
	sig, ok := map[string]shell.Signal{"HUP": 1, "INT": 2, "QUIT": 3, "KILL": 9, "TERM": 15}[strings.TrimPrefix(name, "SIG")]
	return sig, ok
}

func timeout(ctx context.Context, c *call) {
	limit := c.duration(c.operands[0])
	sig, ok := signal(cmp.Or(c.value('s'), "TERM"))
	if !ok {
		c.failf("bad -s: '%s'", c.value('s'))
	}
	if c.code != 0 {
		c.code = 125
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(limit, 1<<62), sig)
	defer cancel()
	if c.exec(ctx, c.operands[1:]); errors.Is(ctx.Err(), context.DeadlineExceeded) && sig != 9 {
		c.code = 124
	}
}

func kill(_ context.Context, c *call) {
	sig, pids := shell.SIGTERM, c.operands
	if name, given := strings.CutPrefix(pids[0], "-"); given {
		var ok bool
		if sig, ok = signal(name); !ok {
			c.failf("Unknown signal '%s'", name)
			return
		}
		pids = pids[1:]
	}
	for _, text := range pids {
		pid, _ := strconv.Atoi(text)
		if slices.ContainsFunc(c.machine.Services(), func(p *shell.Process) bool { return p.PID == pid }) {
			c.check(text, vfs.ErrNotOwner)
		} else {
			c.check(text, c.System.Kill(c.UID, pid, sig))
		}
	}
}

func env(ctx context.Context, c *call) {
	args := c.operands
	if c.has("i") {
		c.Env = map[string]string{"PATH": c.Env["PATH"]}
	}
	for ; len(args) > 0 && strings.Contains(args[0], "=") && ctx.Err() == nil; args = args[1:] {
		name, value, _ := strings.Cut(args[0], "=")
		c.Setenv(name, value)
	}
	if c.operands = nil; len(args) > 0 {
		c.exec(ctx, args)
	} else {
		printenv(ctx, c)
	}
}

func printenv(_ context.Context, c *call) {
	for _, name := range c.operands {
		if value, ok := c.Env[name]; ok {
			c.Printf("%s\n", value)
		} else {
			c.code = 1
		}
	}
	if len(c.operands) == 0 {
		for _, name := range slices.Sorted(maps.Keys(c.Env)) {
			c.Printf("%s=%s\n", name, c.Env[name])
		}
	}
}

func which(_ context.Context, c *call) {
	for _, name := range c.operands {
		if file, err := c.LookPath(name); err == nil {
			c.Printf("%s\n", file)
		} else {
			c.code = 1
		}
	}
}

func id(_ context.Context, c *call) {
	who, domain := fmt.Sprintf("%d(%s)", c.UID, vfs.UserName(c.UID)), "shell"
	if c.UID != vfs.Shell {
		domain = "su"
	}
	switch {
	case c.has("ug") && c.has("n"):
		c.Printf("%s\n", vfs.UserName(c.UID))
	case c.has("ug"):
		c.Printf("%d\n", c.UID)
	default:
		c.Printf("uid=%s gid=%[1]s groups=%[1]s,1004(input),1007(log),1011(adb),1015(sdcard_rw),1028(sdcard_r),3003(inet),3009(readproc) context=u:r:%s:s0\n", who, domain)
	}
}

func (c *call) processes() []*shell.Process {
	return append(c.machine.Services(), c.System.Processes()...)
}

func pidof(_ context.Context, c *call) {
	var pids []string
	for _, p := range c.processes() {
		if slices.Contains(c.operands, p.Name) && (pids == nil || !c.has("s")) {
			pids = append(pids, strconv.Itoa(p.PID))
		}
	}
	if pids == nil {
		c.code = 1
		return
	}
	c.Printf("%s\n", strings.Join(pids, " "))
}

func ps(_ context.Context, c *call) {
	widths := map[string]int{"USER": -12, "PID": 5, "PPID": 5, "UID": 5, "VSZ": 10, "RSS": 6, "WCHAN": -10, "ADDR": 10, "S": 1, "NAME": -27}
	columns := strings.Split(strings.ToUpper(cmp.Or(strings.Join(c.flags['o'], ","), "USER,PID,PPID,VSZ,RSS,WCHAN,ADDR,S,NAME")), ",")
	for _, column := range columns {
		if widths[column] == 0 {
			c.failf("bad -o '%s'", column)
			return
		}
	}
	row := func(cell func(column string) string) {
		var b strings.Builder
		for _, column := range columns {
			fmt.Fprintf(&b, "%*s ", widths[column], cell(column))
		}
		c.Printf("%s\n", strings.TrimRight(b.String(), " "))
	}
	row(func(column string) string { return column })
	for _, p := range c.processes() {
		cells := map[string]string{"USER": vfs.UserName(p.UID), "PID": fmt.Sprint(p.PID), "PPID": fmt.Sprint(p.PPID), "UID": fmt.Sprint(p.UID), "S": "S", "NAME": p.Name}
		if c.has("Ae") || !c.IsTerminal(0) || p.UID == c.UID {
			row(func(column string) string { return cmp.Or(cells[column], "0") })
		}
	}
}

func stty(_ context.Context, c *call) {
	switch terminal := c.Terminal(); {
	case terminal == nil:
		c.code = c.Fail(1, "stty: tcgetattr standard input: Not a typewriter")
	case c.operands[0] != "size":
		c.code = c.Fail(1, "stty: unknown option: %s", c.operands[0])
	default:
		rows, columns := terminal.Size()
		c.Printf("%d %d\n", rows, columns)
	}
}
