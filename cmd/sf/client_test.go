package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/cli"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/daemon"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

// startFarm runs a daemon in this process, with one simulated Android.
func startFarm(t *testing.T) *client.Client {
	dir := home.Dir(t.TempDir())
	t.Setenv(home.EnvVar, string(dir))
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SUPERFARM_URL", "")
	t.Setenv("SUPERFARM_TOKEN", "")
	if err := os.WriteFile(dir.Config(), []byte(lab.Settings), 0o600); err != nil {
		t.Fatal(err)
	}
	urls := make(chan string, 1)
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	wg.Go(func() {
		defer close(urls)
		if err := daemon.Run(t.Context(), daemon.Options{Home: dir, Ready: func(url string) { urls <- url }}); err != nil {
			t.Error(err)
		}
	})
	farm := must(client.New(<-urls, must(dir.Token())(t)))(t)
	t.Cleanup(farm.Close)
	must(farm.Create(t.Context(), api.CreateRequest{Runtime: api.RuntimeSim}))(t)
	return farm
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// TestClientAgainstTheDaemon calls the methods that no command does, and so no script.
func TestClientAgainstTheDaemon(t *testing.T) {
	farm, ctx := startFarm(t), t.Context()
	finish := func(task api.Task, err error) api.Task {
		t.Helper()
		task = must(farm.WaitTask(ctx, must(task, err)(t).ID, nil))(t)
		if !task.OK() {
			t.Fatalf("got %+v", task)
		}
		return task
	}
	check := func(what string, ok bool) {
		t.Helper()
		if !ok {
			t.Errorf("%s gave the wrong answer", what)
		}
	}
	check("Health", must(farm.Health(ctx))(t).OK)
	check("Me", must(farm.Me(ctx))(t).Scope == api.ScopeAdmin)
	check("OpenAPI", strings.Contains(string(must(farm.OpenAPI(ctx))(t)), "/api/instances"))
	check("Metrics", strings.Contains(string(must(farm.Metrics(ctx))(t)), "# TYPE"))
	check("ConfigSchema", len(must(farm.ConfigSchema(ctx))(t).Settings) > 0)
	check("ValidateFlow", must(farm.ValidateFlow(ctx, api.ValidateRequest{Text: "steps: [home]"}))(t).Valid)
	check("Patch", must(farm.Patch(ctx, 1, api.PatchRequest{Patch: map[string]any{"name": "one"}}))(t).Name == "one")

	started := finish(farm.Idempotent("once").Start(ctx, 1))
	check("a repeated Start", finish(farm.Idempotent("once").Start(ctx, 1)).ID == started.ID)
	finish(farm.Restart(ctx, 1))
	finish(farm.Recreate(ctx, 1))
	shell := finish(farm.Shell(ctx, api.ShellRequest{Selection: api.Selection{Selector: "1"}, Argv: []string{"echo", "hi"}}))
	check("ShellOutput", must(farm.ShellOutput(ctx, shell.ID))(t).Output[1].Stdout == "hi\n")
	run := must(farm.StartRun(ctx, api.RunRequest{Selector: "1", Text: "steps: [{sleep: 600}]"}))(t)
	must(farm.CancelRun(ctx, run.ID))(t)
	check("CancelRun", must(farm.WaitTask(ctx, run.ID, nil))(t).State == api.TaskCancelled)
	finish(farm.Stop(ctx, 1))
	finish(farm.Delete(ctx, 1, client.DeleteOptions{KeepData: true}))
	check("Delete", len(must(farm.Instances(ctx, ""))(t).Instances) == 0)
}

// TestFollow is not a script, which cannot read what a running command prints.
func TestFollow(t *testing.T) {
	farm := startFarm(t)
	must(farm.WaitTask(t.Context(), must(farm.Start(t.Context(), 1))(t).ID, nil))(t)
	for command, shows := range map[string]string{"logs 1 --follow": `t: a\x1b[31mb`, "top --interval 0.01": "busy with task"} {
		ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
		r, w := io.Pipe()
		exit := make(chan int, 1)
		go func() {
			defer w.Close()
			exit <- cli.Main(ctx, strings.Fields(command), cli.IOStreams{Out: &term.Output{W: w}, Err: &term.Output{W: t.Output()}}, nil)
		}()
		var run api.Task
		act := sync.OnceFunc(func() {
			must(farm.Shell(ctx, api.ShellRequest{Selection: api.Selection{Selector: "1"}, Argv: []string{"log", "-t", "t", "a\x1b[31mb"}}))(t)
			run = must(farm.StartRun(ctx, api.RunRequest{Selector: "1", Text: "steps: [{sleep: 600}]"}))(t)
		})
		shown := false
		for lines := bufio.NewScanner(r); lines.Scan(); {
			if act(); strings.Contains(lines.Text(), shows) {
				shown = true
				interrupt()
			}
		}
		if code := <-exit; code != 130 || !shown {
			t.Errorf("sf %s: exit code %d; it showed %q: %v", command, code, shows, shown)
		}
		interrupt()
		must(farm.WaitTask(t.Context(), must(farm.CancelTask(t.Context(), run.ID))(t).ID, nil))(t)
	}
}

// TestWatch is not a script, which cannot read what a running command prints.
func TestWatch(t *testing.T) {
	farm := startFarm(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r, w := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer w.Close()
		exit <- cli.Main(ctx, []string{"ls", "--watch", "--interval", "0.01"}, cli.IOStreams{Out: &term.Output{W: w}, Err: &term.Output{W: t.Output()}}, nil)
	}()
	start := sync.OnceFunc(func() { must(farm.Start(ctx, 1))(t) })
	for lines := bufio.NewScanner(r); lines.Scan(); {
		switch {
		case strings.Contains(lines.Text(), "not started"):
			start()
		case strings.Contains(lines.Text(), "booted"):
			interrupt()
		}
	}
	if code := <-exit; code != 130 {
		t.Errorf("exit code %d, want 130", code)
	}
}
