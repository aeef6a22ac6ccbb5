package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/confine"
)

// AgentKey is $KEY for each agent of BridgeList.
const AgentKey = "sk-the-agents-own-key"

// BridgeList returns a bridge.yaml that has lab/agent as the agent "scripted".
// Each of more is another name for it, a colon, and that one's further keys.
func BridgeList(t testing.TB, more ...string) string {
	t.Helper()
	if err := confine.Check(); err != nil {
		Missing(t, "%v", err)
	}
	program, modules, folder := node(t), installed(t, "acp", "node_modules"), InModule(t, "lab/agent")
	list := []string{"agents:"}
	for _, agent := range append([]string{"scripted:"}, more...) {
		name, extra, _ := strings.Cut(agent, ":")
		list = append(list, fmt.Sprintf("  %s: {command: [%q, %q, %q], read: [%[4]q, %q, %q], keys: {KEY: %s}, %s}",
			name, program, filepath.Join(folder, "agent.js"), modules, folder, filepath.Dir(filepath.Dir(program)), AgentKey, extra))
	}
	return strings.Join(list, "\n") + "\n"
}

// ShortDir is t.TempDir with a path that is short enough for a socket in it.
func ShortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // a test's own has the test's name in it
	Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}
