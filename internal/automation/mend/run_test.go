package mend

import (
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

const renamed = `
name: write
package: dev.superfarm.notes
steps:
  - launch: {fresh: true}
  - tap: "desc:Write a memo"
    timeout: 0.1
  - wait_for: "id:title"
`

func TestARunLearnsFromTheModelOnlyIfItPasses(t *testing.T) {
	r := newRig(t, picks("New note"))
	_, conn := simtest.Boot(t)
	play := func(text string) (api.RunReport, error) {
		f, err := flow.Parse("write.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return engine.Play(t.Context(), device.New(conn), engine.Flow(f), engine.Options{StepTimeout: 20 * time.Second, Mender: r.Mender()})
	}
	if report, err := play(renamed + "  - fail: {message: not today}\n"); err == nil || len(report.Fixes) != 1 || r.count(t) != 0 {
		t.Fatalf("got %v with %+v, and %d fixes", err, report.Fixes, r.count(t))
	}
	for _, source := range []api.FixSource{api.FixModel, api.FixLearned} {
		r.prompts = nil
		report, err := play(renamed)
		if err != nil || len(report.Fixes) != 1 || report.Fixes[0].Source != source || !strings.Contains(report.Fixes[0].New, "New note") {
			t.Fatalf("%s: got %v with %+v", source, err, report.Fixes)
		}
		if asked := len(r.prompts) > 0; asked != (source == api.FixModel) || r.count(t) != 1 {
			t.Errorf("%s: %d calls, %d fixes", source, len(r.prompts), r.count(t))
		}
	}
}
