package mcp

import (
	"context"
	"fmt"
	"sync"
)

const cancelMethod = "notifications/cancelled"

// callTable joins a cancellation to its call where they come as two HTTP requests
// with no MCP session, as before the revision 2026-07-28. A nil one does nothing.
type callTable struct{ running sync.Map }

type runningCall struct {
	key    string
	cancel context.CancelFunc
}

func callKey(holder string, id any) string {
	if number, ok := id.(float64); ok {
		id = int64(number)
	}
	return fmt.Sprintf("%s %#v", holder, id)
}

func (t *callTable) begin(ctx context.Context, holder string, id any) (_ context.Context, done func()) {
	if t == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	call := &runningCall{callKey(holder, id), cancel}
	t.running.Store(call, nil)
	return ctx, func() { t.running.Delete(call); cancel() }
}

// overhear acts on a request that is a cancellation, which the SDK's stateless
// handler drops. It does nothing if two clients with one token use the same id.
func (t *callTable) overhear(m envelope, holder string) {
	if m.Method != cancelMethod {
		return
	}
	var found []*runningCall
	for call := range t.running.Range {
		if call := call.(*runningCall); call.key == callKey(holder, m.Params.RequestID) {
			found = append(found, call)
		}
	}
	if len(found) == 1 {
		found[0].cancel()
	}
}
