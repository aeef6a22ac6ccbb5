package assistant

import (
	"encoding/json"
	"maps"

	"github.com/superfarm/superfarm/api"
)

// maxRepeats is how often one call may have the same result before that is a loop.
const maxRepeats = 3

// repeats notices a model that goes round in circles, within one turn.
type repeats map[string]repeat

type repeat struct {
	last     api.EntryCall
	times    int
	declined bool
}

// keyOf is the same for calls that differ only in spelling.
func keyOf(call api.EntryCall) string {
	var arguments any
	_ = json.Unmarshal(call.Arguments, &arguments) // they are JSON
	canonical, _ := json.Marshal(arguments)
	return call.Tool + " " + string(canonical)
}

// declined returns the same call's earlier end, if a person was asked for it and did not say yes.
func (r repeats) declined(call api.EntryCall) (earlier api.EntryCall, ok bool) {
	before := r[keyOf(call)]
	return before.last, before.declined
}

// count returns how often in a row this call has now ended as it did.
func (r repeats) count(call api.EntryCall) int {
	key := keyOf(call)
	before := r[key]
	if call.State != before.last.State || call.Result != before.last.Result || call.Device != before.last.Device {
		before.times = 0
	}
	if call.Class != api.ToolRead && call.State == api.CallDone {
		// After a change it is fair to look again.
		maps.DeleteFunc(r, func(_ string, other repeat) bool { return other.last.Class == api.ToolRead })
	}
	r[key] = repeat{call, before.times + 1, before.declined || call.State == api.CallRefused && call.Approval != ""}
	return before.times + 1
}
