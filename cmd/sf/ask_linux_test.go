package main

import (
	"regexp"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli"
	"github.com/superfarm/superfarm/internal/cli/term"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

func TestAskAtATerminal(t *testing.T) {
	t.Setenv("SUPERFARM_URL", "")
	t.Setenv("SUPERFARM_TOKEN", "")
	model := llmtest.Start(t)
	f := dt.Start(t, append(model.Settings("m", llm.OpenAI), "android.runtime=sim")...)
	for _, c := range []struct {
		id, typed, then string
		exit, androids  int
		state           api.ApprovalState
	}{
		{"a1", "y\r", `│ Over.\nFarm record: 1 action\(s\) ran`, 0, 1, api.ApprovalApproved},
		{"a2", "n not now\r", `refused.*not now.*│ Over.*1 did not run`, 0, 1, api.ApprovalDenied},
		{"a3", "l\r", `Left for later.*1 action\(s\) ran`, 0, 2, api.ApprovalApproved},
		{"a4", "\x03", `refused.*1 did not run.*interrupted`, 130, 2, api.ApprovalExpired},
	} {
		model.Script(llmtest.Call("create_androids", `{}`), llmtest.Say("Over."))
		keys, stdin := keyboard(t)
		var screen transcript
		shows := func(pattern string) bool { return regexp.MustCompile("(?s)" + pattern).MatchString(screen.String()) }
		exit := make(chan int, 1)
		go func() {
			streams := cli.IOStreams{In: stdin, Out: &term.Output{W: &screen}, Err: &term.Output{W: &screen, Terminal: true}}
			exit <- cli.Main(t.Context(), []string{"ask", "make one", "--home", string(f.Home)}, streams, nil)
		}()
		dt.Eventually(t, "it asks", func() bool { return shows(`Approve\?`) })
		dt.Must(keys.WriteString(c.typed))(t)
		if c.typed == "l\r" {
			dt.Eventually(t, "it waits", func() bool { return shows("Left for later") })
			dt.Must(f.Approve(t.Context(), c.id, api.ApproveRequest{}))(t)
		}
		got := <-exit
		androids, card := dt.Must(f.Instances(t.Context(), "all"))(t).Instances, dt.Must(f.Approval(t.Context(), c.id))(t)
		if got != c.exit || !shows(c.then) || len(androids) != c.androids || card.State != c.state {
			t.Errorf("%q: exit %d, %d Androids, the request %s:\n%s", c.typed, got, len(androids), card.State, screen.String())
		}
	}
}
