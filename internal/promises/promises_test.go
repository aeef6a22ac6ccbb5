package promises_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/superfarm/superfarm/internal/ai/tools"
	"github.com/superfarm/superfarm/internal/cli"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/server"
	"github.com/superfarm/superfarm/lab"
)

var update = flag.Bool("update", false, "add to testdata what is new, unless something broke")

// Each file of testdata is a surface. It only grows, so it holds what every release offered.
func TestAllThatWasOfferedStillIs(t *testing.T) {
	document, err := server.New(server.Options{Metrics: server.NewMetrics()}).Document()
	lab.Check(t, err)
	for name, now := range map[string]surface{
		"routes":   routeSurface(t, document),
		"commands": commandSurface(cli.Commands()),
		"tools":    toolSurface(t),
		"settings": settingSurface(),
		"flows":    formatSurface(t, "flow"),
		"profiles": formatSurface(t, "profile"),
		"go":       goSurface(t, os.DirFS("../.."), "api", "client"),
	} {
		path := "testdata/" + name + ".txt"
		text, err := os.ReadFile(path)
		lab.Check(t, err)
		promised := parseSurface(string(text))
		broken := now.breaks(promised)
		for _, line := range broken {
			t.Errorf("%s: %s", path, line)
		}
		switch {
		case len(broken) > 0, now.String() == promised.String():
		case *update:
			lab.Check(t, os.WriteFile(path, []byte(now.String()), 0o644))
		default:
			t.Errorf("%s lacks something new; promise it with `go test ./internal/promises -update`", path)
		}
	}
}

func toolSurface(t *testing.T) surface {
	r := reader{surface: surface{}}
	for _, tool := range tools.All(tools.Deps{}) {
		r.add(tool.Name, "in "+tool.Toolset, string(tool.Class))
		r.read(sent, tool.Name, decode[*schema](t, tool.InputSchema))
	}
	return r.surface
}

func settingSurface() surface {
	r := reader{surface: surface{}}
	for _, s := range config.Settings() {
		c := &schema{Type: s.Type, Minimum: s.Min, Maximum: s.Max}
		for _, choice := range s.Choices {
			c.Enum = append(c.Enum, choice)
		}
		r.read(sent, s.Key, c)
	}
	return r.surface
}

func formatSurface(t *testing.T, name string) surface {
	text, err := os.ReadFile(fmt.Sprintf("../../docs/schema/%s.json", name))
	lab.Check(t, err)
	root := decode[*schema](t, text)
	r := reader{surface{}, root.Definitions}
	r.read(sent, name, root)
	return r.surface
}
