package pilot_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

var plainOnly = []api.Contender{api.ContenderPlain}

// act answers the plain loop with an action on the first element whose label is one of some, or else scrolls.
func act(chat llmtest.Chat, action string, labels ...string) llmtest.Reply {
	for _, label := range labels {
		if found := regexp.MustCompile(`(?m)^(\d+) .*"` + regexp.QuoteMeta(label) + `"`).FindStringSubmatch(chat.Last()); found != nil {
			return llmtest.Say(fmt.Sprintf(`{"action":%q,"element":%s}`, action, found[1]))
		}
	}
	return llmtest.Say(`{"action":"scroll","text":"down"}`)
}

func withModel(t *testing.T, answer func(llmtest.Chat) llmtest.Reply) *dt.Farm {
	t.Helper()
	model := llmtest.Start(t)
	model.Answer(func(chat llmtest.Chat) llmtest.Reply {
		reply := answer(chat)
		reply.Tokens = 321
		return reply
	})
	return dt.New(t, append(model.Settings("local", llm.Ollama), "ai.pilot.reply=json")...)
}

func TestThePlainLoopAsksTheModelAndIsNotCut(t *testing.T) {
	t.Parallel()
	f := withModel(t, func(chat llmtest.Chat) llmtest.Reply {
		switch past, _, _ := strings.Cut(chat.Last(), "Screen:"); {
		case !strings.Contains(past, "tap"):
			return act(chat, "tap", "Connected devices")
		case !strings.Contains(past, "back"):
			return llmtest.Say(`{"action":"key","text":"back"}`)
		}
		return act(chat, "tap", "Date & time", "System")
	})
	f.Serve()
	b := measure(t, f, api.BenchRequest{Contenders: plainOnly, Runs: 1}, client.Upload{})
	got, r := inAll(t, b, api.ContenderPlain), b.Runs[0]
	if got.Verified != 1 || got.Wrongly != 0 || got.Faced != 2 || got.FirstTry != 1 || got.Calls != got.Actions || r.Kept != got.Actions {
		t.Errorf("want one verified run with all its actions kept, and one step of two at the first try:\n%s", story(r))
	}
	if p := b.Programs[0]; !p.Replayed || p.Shortest || p.Length != 4 {
		t.Errorf("want a program that replays with its detour, got %+v", p)
	}
	if got.MostTokens != 321 || got.InputTokens != 321*got.Calls {
		t.Errorf("want the server's count of tokens, got %+v", got.BenchCost)
	}
}

func TestTheOracleShowsAWrongVerdict(t *testing.T) {
	t.Parallel()
	for check, answer := range map[string]func(llmtest.Chat) llmtest.Reply{
		// A search shows the check's text on another page.
		api.BenchCheckOracle: func(chat llmtest.Chat) llmtest.Reply {
			if field := regexp.MustCompile(`(?m)^(\d+) field`).FindStringSubmatch(chat.Last()); field != nil {
				return llmtest.Say(`{"action":"type","text":"automatic","element":` + field[1] + `}`)
			}
			return act(chat, "tap", "Search settings")
		},
		api.BenchCheckNone: func(chat llmtest.Chat) llmtest.Reply {
			if strings.Contains(chat.Last(), "Use Bluetooth") {
				return act(chat, "done", "Use Bluetooth")
			}
			return act(chat, "tap", "Connected devices")
		},
	} {
		f := withModel(t, answer)
		f.Serve()
		b := measure(t, f, api.BenchRequest{Contenders: plainOnly, Runs: 1, Check: check}, client.Upload{})
		if got := inAll(t, b, api.ContenderPlain); got.Verified != 1 || got.Wrongly != 1 || got.Stored != 1 || got.Replayed != 0 {
			t.Errorf("with the check %s, want a run verified wrongly, and a stored program that does not count:\n%s\n%+v", check, story(b.Runs[0]), b.Programs)
		}
	}
}

func TestNonsenseFailsARunAndNoServerTheBench(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	f := withModel(t, func(llmtest.Chat) llmtest.Reply {
		if down.Load() {
			return llmtest.Reply{Status: 404, Text: "no such model"}
		}
		return llmtest.Say("Lovely weather.")
	})
	f.Serve()
	b := measure(t, f, api.BenchRequest{Runs: 2, Contenders: api.Contenders()[:2]}, client.Upload{})
	for _, who := range b.Request.Contenders {
		if got := inAll(t, b, who); got.Failures["bad answers"] != 2 || got.Actions != 0 {
			t.Errorf("%s: want two runs that failed for bad answers", who)
		}
	}
	down.Store(true)
	if ended := f.Ended(f.StartBench(t.Context(), api.BenchRequest{}, client.Upload{})); ended.State != api.TaskFailed || !strings.Contains(ended.Error, "model") {
		t.Errorf("want the bench to fail for its model, got %s: %s", ended.State, ended.Error)
	}
	for kind, want := range map[string]int{api.TaskBench: 2, api.TaskPilot: 0} {
		if got := dt.Must(f.TasksOfKind(t.Context(), kind, false, 0))(t).Tasks; len(got) != want {
			t.Errorf("%d tasks of the kind %s are listed, want %d", len(got), kind, want)
		}
	}
}

// leftovers returns the files that a bench's own farm or the Pilot has in a home.
func leftovers(f *dt.Farm) (files []string) {
	for _, dir := range []string{f.Home.Path("run", "bench"), f.Home.Path("volumes"), f.Home.Path("automation")} {
		_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, name)
			}
			return nil
		})
	}
	return files
}

func TestABenchLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"cancelled", "killed"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			// The first session ends with a program, and the second hangs in the model.
			var opened atomic.Bool
			asked := make(chan struct{})
			f := withModel(t, func(chat llmtest.Chat) llmtest.Reply {
				if opened.Swap(strings.Contains(chat.Last(), `"Date & time"`)) {
					close(asked)
					<-t.Context().Done()
				}
				return act(chat, "tap", "Date & time", "System")
			})
			f.Spawn()
			started := dt.Must(f.StartBench(t.Context(), api.BenchRequest{Contenders: plainOnly, Runs: 1, Sessions: 2}, client.Upload{}))(t)
			<-asked
			if b := dt.Must(f.Bench(t.Context(), started.ID, 0))(t); len(b.Runs) != 1 || len(leftovers(f)) == 0 {
				t.Fatalf("while it runs, want one run and some files; got %d and %v", len(b.Runs), leftovers(f))
			}
			if how == "killed" {
				f.Restarted()
				dt.Refused(f.Bench(t.Context(), started.ID, 0))(t, api.CodeNotFound, "left no report")
			} else {
				ended := f.Ended(f.CancelTask(t.Context(), started.ID))
				if b := dt.Must(f.Bench(t.Context(), started.ID, 0))(t); ended.State != api.TaskCancelled || b.Ended != 1 || inAll(t, b, api.ContenderPlain).Shortest != 1 {
					t.Errorf("want a cancelled task that reports its first session, got %s and %+v", ended.State, b)
				}
			}
			if files := leftovers(f); len(files) > 0 {
				t.Errorf("left behind: %v", files)
			}
			if entries, _ := os.ReadDir(f.Home.Path("run", "bench")); len(entries) > 0 {
				t.Errorf("left behind: %v", entries)
			}
		})
	}
}

func TestBadRequestsAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	for words, req := range map[string]api.BenchRequest{
		"runs must be from 1 to 10":   {Runs: 11},
		"parallel must be from":       {Parallel: -1},
		"the limit is 5000":           {Sessions: 5000},
		"oracle or none":              {Check: "text:Done"},
		"a share from 0 to 1":         {Wrong: 40},
		`did you mean "scripted"`:     {Contenders: []api.Contender{"scriptd"}},
		"there is only settings":      {Apps: []string{"clock"}},
		`there is no goal "settings"`: {Goals: []string{"settings"}},
	} {
		dt.Refused(f.StartBench(t.Context(), req, client.Upload{}))(t, api.CodeValidation, words)
	}
	dt.Refused(f.StartBench(t.Context(), api.BenchRequest{}, dt.File("a.zip", "text")))(t, api.CodeValidation, "no zip")
	dt.Refused(f.StartBench(t.Context(), api.BenchRequest{Goals: []string{"notes/task11"}}, zipped(t, "graphs/droidtask/notes")))(t, api.CodeValidation, "was not recorded")
	var swollen strings.Builder
	archive := zip.NewWriter(&swollen)
	for _, app := range []string{"a", "b"} {
		dt.Must(archive.CreateRaw(&zip.FileHeader{Name: app + "/task1.yaml", UncompressedSize64: 200 << 20}))(t)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	dt.Refused(f.StartBench(t.Context(), api.BenchRequest{}, dt.File("a.zip", swollen.String())))(t, api.CodeValidation, "unpack to more")
	if _, err := f.StartBench(t.Context(), api.BenchRequest{Contenders: plainOnly}, client.Upload{}); err == nil || !strings.Contains(err.Error(), "sf ai models add") {
		t.Errorf("with no model, got %v", err)
	}
}
