package lab

import (
	"os"
	"path/filepath"
	"testing"
)

// MCPNode returns Node.js, and the node_modules that has MCP's conformance suite and its TypeScript SDK.
func MCPNode(t testing.TB) (nodeProgram, nodePath string) {
	t.Helper()
	return node(t), installed(t, "mcp_node", "node_modules")
}

func node(t testing.TB) string {
	t.Helper()
	// scripts/test.sh puts one there if the machine's own is too old.
	if newer := filepath.Join(cacheDir(), "node", "bin", "node"); exists(newer) {
		return newer
	}
	return Program(t, "node")
}

// Compose returns Docker Compose.
func Compose(t testing.TB) string {
	t.Helper()
	return installed(t, "compose", "docker-compose")
}

// MCPPython returns a Python that has MCP's SDK.
func MCPPython(t testing.TB) string {
	t.Helper()
	return installed(t, "mcp_python", "bin", "python")
}

func installed(t testing.TB, part string, elem ...string) string {
	t.Helper()
	path := filepath.Join(cacheDir(), part, filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "%s is not in %s: run lab/install.sh", part, cacheDir())
	}
	return path
}
