package assistant

import (
	"fmt"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// recordOf accounts for the latest turn. It reads only what the gate said of each call.
func recordOf(entries []api.Entry) (r api.FarmRecord) {
	start := len(entries)
	for start > 0 && entries[start-1].Kind != api.EntryUser {
		start--
	}
	for _, e := range entries[start:] {
		call := e.Call
		if call == nil {
			continue
		}
		what := call.Summary
		if what == "" { // the tool's name would be the model's words
			what = "a call that the farm did not accept"
		}
		switch {
		case call.State == api.CallRefused:
			r.NotRun = append(r.NotRun, what)
		case call.Class == api.ToolRead:
			r.Reads++
		case call.State == api.CallDone:
			r.Ran = append(r.Ran, what)
		case call.State == api.CallFailed:
			r.Failed = append(r.Failed, what)
		case call.Task != "":
			r.Unfinished = append(r.Unfinished, what+" (task "+call.Task+")")
		case call.Summary == "":
			r.Unfinished = append(r.Unfinished, "a call that had just begun")
		default:
			r.Unfinished = append(r.Unfinished, what)
		}
	}
	return r
}

func recordLine(r api.FarmRecord) string {
	line := []string{"Farm record:"}
	if len(r.Ran)+len(r.Failed)+len(r.Unfinished) == 0 {
		line = append(line, "no action that changes anything ran in this turn.")
	}
	for _, part := range []struct {
		words string
		calls []string
	}{
		{"action(s) ran", r.Ran},
		{"ran and failed", r.Failed},
		{"had not ended, and may have taken effect", r.Unfinished},
		{"did not run", r.NotRun},
	} {
		if len(part.calls) > 0 {
			line = append(line, fmt.Sprintf("%d %s: %s.", len(part.calls), part.words, strings.Join(part.calls, "; ")))
		}
	}
	return strings.Join(line, " ")
}
