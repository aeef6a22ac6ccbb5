package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

const (
	demoTag    = "demo"
	demoFlow   = "examples/add-note"
	demoHost   = "127.0.0.1"
	demoMarker = "demo-home"
	maxDemo    = 1000
)

type demoOptions struct {
	count  int
	port   *int
	once   bool
	noOpen bool
}

func (a *app) demoCommand() *cobra.Command {
	options := demoOptions{count: 8}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Boot simulated Androids and run a flow on them",
		Long: `It runs a daemon of its own, and keeps it serving until Ctrl-C so that you can try
other commands. At a terminal, it opens the panel in your browser. It never touches
a real farm: it uses a temporary folder, unless --home or $SUPERFARM_HOME names one
that has no farm yet or that a demo made.`,
		Example: `sf demo
sf demo --count 50 --once`,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.port, err = portFlag(cmd); err != nil {
				return err
			}
			if a.noWait {
				return usagef("the demo's daemon ends with the command, so it takes no --no-wait")
			}
			return a.demo(cmd.Context(), options)
		},
	}
	cmd.Flags().VarP(upTo(&options.count, maxDemo), "count", "n", "how many Androids")
	cmd.Flags().Int("port", 0, "the `PORT` to listen on (default 7700 if that is free, else any)")
	cmd.Flags().BoolVar(&options.once, "once", false, "exit after the flow: with 0 if it passed everywhere, else 1")
	cmd.Flags().BoolVar(&options.noOpen, "no-open", false, "do not open the panel in a browser")
	return cmd
}

func (a *app) demo(ctx context.Context, options demoOptions) (err error) {
	defer outliveReaders()()
	began := time.Now()
	dir, cleanUp, err := a.demoHome()
	if err != nil {
		return err
	}
	defer cleanUp()
	if options.port == nil {
		options.port = new(usualPortIfFree())
	}
	ended, stop, err := a.startDaemon(ctx, ServeOptions{Home: dir, Host: demoHost, Port: options.port})
	if err != nil {
		return err
	}
	defer func() {
		if stopErr := stop(); stopErr != nil {
			err = stopErr
		}
	}()
	// Not connect: the environment may name a real farm.
	if a.farm, err = homeClient(dir, ""); err != nil {
		return err
	}
	defer a.farm.Close()

	ids, err := a.bootDemo(ctx, options.count)
	if err != nil {
		return err
	}
	a.notef("Running %s on %s.\n", demoFlow, androids(ids))
	if err := a.runFlow(ctx, api.RunRequest{Selector: idList(ids), Name: demoFlow}); err != nil {
		return err
	}
	a.notef("The whole demo took %s.", took(time.Since(began)))
	if options.once {
		return nil
	}
	a.suggestCommands(dir, ids)
	// A script wants no window, and its log no code.
	if a.Out.Terminal && !options.noOpen && !a.json && !a.browse(ctx, "") && a.chatty() {
		if link, err := a.panelLink(ctx, ""); err == nil { // else `sf open` says why
			a.Out.Linef("\nThis link signs one browser in to the panel, within two minutes:\n\n  %s", link.URL)
		}
	}
	if err := a.Out.Err(); err != nil {
		return err // nobody can learn where the farm is
	}
	select {
	case <-ctx.Done():
	case <-ended:
	}
	return nil
}

// demoHome returns a home that is no real farm's.
func (a *app) demoHome() (dir home.Dir, cleanUp func(), err error) {
	why := ""
	if a.homeFlag != "" || os.Getenv(home.EnvVar) != "" {
		if dir, err = a.home(); err != nil {
			return "", nil, err
		}
		if mayHoldDemo(dir) {
			if err := dir.Create(); err != nil {
				return "", nil, err
			}
			marker := "sf demo made this farm, and uses it again as long as this file is here.\n"
			return dir, func() {}, atomicfile.Write(dir.Path(demoMarker), []byte(marker), 0o600)
		}
		why = fmt.Sprintf("%s holds a real farm, which is left alone. ", dir)
	}
	temporary, err := os.MkdirTemp("", "sf-demo-")
	if err != nil {
		return "", nil, fmt.Errorf("cannot make a folder for the demo: %w; name an empty one with --home", err)
	}
	cleanUp = func() {
		if err := os.RemoveAll(temporary); err != nil {
			a.warnf("The demo's folder is left behind: %v", err)
		}
	}
	if dir, err = home.Resolve(temporary); err != nil {
		cleanUp()
		return "", nil, err
	}
	if why != "" && !a.chatty() {
		a.warnf("%sThe demo uses a temporary home.", why)
	}
	a.notef("%sUsing the temporary home %s, which is removed at exit.", why, dir)
	return dir, cleanUp, nil
}

func mayHoldDemo(dir home.Dir) bool {
	if _, err := os.Stat(dir.Path(demoMarker)); err == nil {
		return true
	}
	_, err := os.Lstat(dir.Database())
	return errors.Is(err, fs.ErrNotExist) && !dir.DaemonRunning()
}

func usualPortIfFree() int {
	port := config.Default().Server.Port
	l, err := net.Listen("tcp", net.JoinHostPort(demoHost, strconv.Itoa(port)))
	if err != nil {
		return 0
	}
	l.Close()
	return port
}

// startDaemon runs a daemon in this process and returns once it listens. The
// daemon outlives ctx, so that Ctrl-C can still cancel a task, until stop.
func (a *app) startDaemon(ctx context.Context, options ServeOptions) (ended <-chan struct{}, stop func() error, err error) {
	var (
		ready, done = make(chan struct{}), make(chan struct{})
		result      error
	)
	options.Ready = func(string) { close(ready) }
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(done)
		result = a.serve(life, options)
	}()
	stop = func() error {
		cancel()
		<-done
		return result
	}
	select {
	case <-ready:
		return done, stop, nil
	case <-done:
	case <-ctx.Done():
	}
	return nil, nil, cmp.Or(stop(), ctx.Err(), errors.New("the daemon stopped before it listened"))
}

// bootDemo boots n simulated Androids, making those that an earlier demo did not.
func (a *app) bootDemo(ctx context.Context, n int) ([]int, error) {
	list, err := a.farm.Instances(ctx, "")
	if err != nil {
		return nil, err
	}
	ids := idsOf(slices.DeleteFunc(list.Instances, func(in api.Instance) bool {
		return !in.Simulated || !slices.Contains(in.Tags, demoTag)
	}))
	if len(ids) < n {
		made, err := a.farm.Create(ctx, api.CreateRequest{
			Count: n - len(ids), Runtime: api.RuntimeSim, Template: api.Spec{Tags: []string{demoTag}},
		})
		if err != nil {
			return nil, err
		}
		ids = append(ids, idsOf(made.Instances)...)
	}
	ids = ids[:n]
	t, err := a.farm.Bulk(ctx, api.BulkRequest{Action: api.ActionStart, Selector: idList(ids)})
	if err != nil {
		return nil, err
	}
	if t, err = a.await(ctx, t, true); err != nil {
		return nil, err
	}
	if !t.OK() {
		return nil, a.reportTask(api.TaskAnswer{Task: t}, t, a.showResults)
	}
	a.notef("Booted %s: not real Android, but driven over ADB in the same way.", count(n, "simulated Android"))
	return ids, nil
}

func (a *app) suggestCommands(dir home.Dir, ids []int) {
	if !a.chatty() {
		return
	}
	sf := shellWord(programName(dir)) + " --home " + shellWord(string(dir))
	a.Out.Linef("\nThe farm is serving at %s until Ctrl-C. Try these in another terminal:\n", a.farm.URL())
	for _, command := range []string{
		"open",
		"ls",
		fmt.Sprintf("screen %d", ids[0]),
		fmt.Sprintf("screenshot %d", ids[0]),
		"shell running -- getprop ro.serialno",
		"auto flows show " + demoFlow,
		"auto run " + demoFlow + " running",
	} {
		a.Out.Linef("  %s %s", a.Out.Paint(term.Dim, sf), command)
	}
}

// programName returns a short way to run this very program from any folder.
// Under `go run` it is deep in a cache, so it gets a link in dir.
func programName(dir home.Dir) string {
	self, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	if onPath, err := exec.LookPath("sf"); err == nil && sameFile(onPath, self) {
		return "sf"
	}
	link := dir.Path("run", "sf")
	os.Remove(link) // an earlier demo's
	if len(link) < len(self) && os.Symlink(self, link) == nil {
		return link
	}
	return self
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// shellWord quotes a path, if it needs that, for the user's shell.
func shellWord(path string) string {
	switch {
	case regexp.MustCompile(`^[\w@%+=:,./-]+$`).MatchString(filepath.ToSlash(path)):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
