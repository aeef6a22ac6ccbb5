package server_test

import (
	"encoding/json"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/server"
)

func TestTheDocumentAllowsAnArtifactItsTypeAndARange(t *testing.T) {
	t.Parallel()
	var doc struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct{ Content map[string]any }
		}
	}
	dt.Must(0, json.Unmarshal(dt.Must(server.New(server.Options{Metrics: server.NewMetrics()}).Document())(t), &doc))(t)
	answers := doc.Paths["/api/automation/runs/{task}/artifacts/{file}"]["get"].Responses
	for status, kind := range map[string]string{"200": "*/*", "206": "*/*", "416": "text/plain"} {
		if answers[status].Content[kind] == nil {
			t.Errorf("%s is not described as %s: %v", status, kind, answers)
		}
	}
}
