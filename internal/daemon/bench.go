package daemon

import (
	"github.com/superfarm/superfarm/internal/ai/bench"
	"github.com/superfarm/superfarm/internal/server"
)

// openBench also removes the farms of the benches that a killed daemon left.
func (d *daemon) openBench(s *server.Options) error {
	s.Bench = &bench.Service{Tasks: s.Tasks, Control: s.Control, Models: d.models(), Config: s.Config, Dir: d.Home.Path("run", "bench")}
	return emptyDir(s.Bench.Dir)
}
