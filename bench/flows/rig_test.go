// Package flows measures the running of flows: how reliable it is on troubled
// Androids, and what it costs on ones that take no time.
package flows

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid"
)

func TestMain(m *testing.M) { dt.Main(m) }

// android is a simulated Android that the farm attaches over TCP as it would a
// phone. What happened on it is asked of the simulator, never of the farm.
type android struct {
	*simdroid.Android
	id          int
	dir         string
	connections atomic.Int64
}

func attach(t testing.TB, f *dt.Farm, seed uint64, faults simdroid.Faults) *android {
	a := &android{dir: t.TempDir()}
	a.Android = dt.Must(simdroid.Boot(simdroid.Config{DataDir: a.dir, Serial: fmt.Sprint("bench", seed), Seed: seed, Faults: faults}))(t)
	l := dt.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			a.connections.Add(1)
			serving.Go(func() { _ = a.ServeConn(context.Background(), conn) }) // the farm learns why it ended
		}
	})
	t.Cleanup(func() {
		l.Close()
		a.Close()
		serving.Wait()
	})
	a.id = dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{l.Addr().String()}}))(t).Instances[0].ID
	f.AwaitState(a.id, api.StateBooted)
	return a
}

// run runs a flow to its end, and returns its report and how it ended.
func (a *android) run(ctx context.Context, f *dt.Farm, text string, variables map[string]string) (*api.RunReport, error) {
	task, err := f.StartRun(ctx, api.RunRequest{Selector: fmt.Sprint(a.id), Text: text, Variables: variables})
	if err == nil {
		task, err = f.WaitTask(ctx, task.ID, nil)
	}
	if err == nil && !task.OK() {
		err = fmt.Errorf("%s", task.Results[a.id].Detail)
	}
	return task.Output[a.id].Run, err
}

type note struct{ Title, Body string }

// notes reads the notes app's own file.
func (a *android) notes() ([]note, error) {
	var stored struct{ Notes []note }
	data, err := os.ReadFile(filepath.Join(a.dir, "data/dev.superfarm.notes/files/notes.json"))
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	return stored.Notes, err
}
