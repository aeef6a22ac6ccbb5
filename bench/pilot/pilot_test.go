// Package pilot_test measures the Pilot through a daemon's API, with stand-ins
// for a model, on recordings of real apps. Run it with -v for the figures.
package pilot_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/ai/bench"
	"github.com/superfarm/superfarm/internal/control"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

// zipped returns a folder of the corpus as an upload.
func zipped(t *testing.T, folder string) client.Upload {
	t.Helper()
	var packed bytes.Buffer
	archive, fsys := zip.NewWriter(&packed), os.DirFS(lab.Corpus(t, folder))
	err := fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, err = dt.Must(archive.CreateHeader(&zip.FileHeader{Name: name}))(t).Write(dt.Must(fs.ReadFile(fsys, name))(t))
		}
		return err
	})
	if err != nil || archive.Close() != nil {
		t.Fatal("cannot zip the recordings: ", err)
	}
	return client.Upload{Name: folder + ".zip", Body: &packed, Size: int64(packed.Len())}
}

// measureAlone runs a bench on a clock of its own. That starts on a fixed date and stands
// still while anything computes, so no load can end a wait, and no swipe takes real time.
func measureAlone(t *testing.T, req api.BenchRequest, recordings client.Upload) (b api.Bench) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, settings := t.Context(), config.Default()
		tasks := task.NewManager(task.Options{DB: storetest.Open(t), Events: new(event.Hub), Log: slog.New(slog.DiscardHandler), Keep: func() int { return 1 }})
		defer tasks.Close()
		s := &bench.Service{Tasks: tasks, Control: &control.Service{SpoolDir: t.TempDir()}, Config: func() *config.Config { return settings }, Dir: t.TempDir()}
		id := dt.Must(s.Start(ctx, auth.Daemon(), req, control.Upload{Name: recordings.Name, Body: recordings.Body, Size: recordings.Size}))(t).ID
		if err := tasks.Wait(ctx, auth.Daemon(), id, nil); err != nil {
			t.Fatal(err)
		}
		if ended := dt.Must(tasks.Summary(ctx, auth.Daemon(), id))(t); !ended.OK() {
			t.Fatal(ended.Error)
		}
		b = dt.Must(s.Get(ctx, auth.Daemon(), id, 0))(t)
	})
	return b
}

func measure(t *testing.T, f *dt.Farm, req api.BenchRequest, recordings client.Upload) api.Bench {
	t.Helper()
	ended := f.Ended(f.StartBench(t.Context(), req, recordings))
	if !ended.OK() {
		t.Fatal(ended.Error)
	}
	return dt.Must(f.Bench(t.Context(), ended.ID, 0))(t)
}

func inAll(t *testing.T, b api.Bench, who api.Contender) api.BenchFigures {
	t.Helper()
	at := slices.IndexFunc(b.Figures, func(f api.BenchFigures) bool { return f.Contender == who && f.App == "" && f.Of == api.BenchAllRuns })
	if at < 0 {
		t.Fatalf("no figures of %s", who)
	}
	t.Logf("%+v", b.Figures[at])
	return b.Figures[at]
}

func story(r api.BenchRun) string {
	lines := []string{fmt.Sprintf("%s, run %d: %s", r.Goal, r.Run, r.Detail)}
	for _, a := range r.Actions {
		lines = append(lines, fmt.Sprintf("  %s (wanted: %s)", a.Action, a.Wanted))
	}
	return strings.Join(lines, "\n")
}

func TestAModelThatErrsTwoTimesInFiveStillTeachesEveryGoal(t *testing.T) {
	t.Parallel()
	play := func(who api.Contender, runs, sample int) api.Bench {
		return measureAlone(t, api.BenchRequest{Contenders: []api.Contender{who}, Wrong: 0.4, Runs: runs, Sample: sample, Parallel: 2}, zipped(t, "graphs/droidtask"))
	}
	b := play(api.ContenderScripted, 3, 0)
	if len(b.Goals) != 1+59 || len(b.LeftOut) != 3 || b.Exits < 1 || b.Exits > 3 {
		t.Errorf("%d goals, %d left out, %.1f exits a screen; want Date & time and 59 of 62, and about two", len(b.Goals), len(b.LeftOut), b.Exits)
	}
	scripted, control := inAll(t, b, api.ContenderScripted), inAll(t, play(api.ContenderPlainRandom, 1, 12), api.ContenderPlainRandom)
	for _, r := range b.Runs {
		if !r.Verified || !r.Reached {
			t.Log(story(r))
		}
	}
	if scripted.Verified*100 < scripted.Runs*95 || scripted.Wrongly > 0 {
		t.Errorf("%d of %d runs were verified, %d of them wrongly; want 95%%, and none", scripted.Verified, scripted.Runs, scripted.Wrongly)
	}
	for _, p := range b.Programs {
		if !p.Shortest {
			t.Errorf("the program of %s is not the shortest that replays: %s %q", p.Goal, p.Problem, p.Steps)
		}
	}
	if scripted.Trained != len(b.Goals) {
		t.Errorf("%d programs were trained for %d goals", scripted.Trained, len(b.Goals))
	}
	// It is above 60%, since to ask for more elements wrongly is no action.
	if share := 100 * scripted.FirstTry / scripted.Faced; share > 85 {
		t.Errorf("%d%% of the steps were right at the first try, so the stand-in did not err as it should", share)
	}
	if control.Verified*4 > control.Runs {
		t.Errorf("the plain loop at random verified %d of %d runs, so the goals prove little", control.Verified, control.Runs)
	}
}

func TestTheSameSeedGivesTheSameRuns(t *testing.T) {
	t.Parallel()
	runs := func(seed, parallel int) []api.BenchRun {
		return measureAlone(t, api.BenchRequest{
			Contenders: []api.Contender{api.ContenderScripted, api.ContenderPilotRandom}, Apps: []string{"settings", "applauncher"}, Sample: 1,
			Wrong: 0.4, Runs: 2, Sessions: 2, Seed: seed, Parallel: parallel,
		}, zipped(t, "graphs/droidtask/applauncher")).Runs
	}
	first := runs(1, 1)
	alike := cmp.Options{cmpopts.IgnoreFields(api.BenchCost{}, "ModelSeconds"), cmpopts.SortSlices(func(a, b api.BenchRun) bool {
		return fmt.Sprint(a.BenchSession, a.Run) < fmt.Sprint(b.BenchSession, b.Run)
	})}
	// No session owes anything to an earlier one, so their order makes no difference.
	if diff := cmp.Diff(first, runs(1, 4), alike); diff != "" {
		t.Error(diff)
	}
	if cmp.Equal(first, runs(2, 4), alike) {
		t.Error("another seed gave the same runs")
	}
}
