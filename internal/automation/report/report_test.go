package report_test

import (
	"bytes"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/report"
)

func TestNothingIsNoPass(t *testing.T) {
	var junit, page bytes.Buffer
	if err := report.JUnit(&junit, api.SuiteReport{}); err != nil || !bytes.Contains(junit.Bytes(), []byte(`errors="1"`)) {
		t.Errorf("%v\n%s", err, &junit)
	}
	if err := report.HTML(&page, api.SuiteReport{}, nil); err != nil || !bytes.Contains(page.Bytes(), []byte("nothing was run")) {
		t.Errorf("%v\n%s", err, &page)
	}
}
