//go:build unix

package launch

import (
	"os/exec"
	"slices"
	"testing"
)

func TestTheRuntimeFolderIsNamedOnlyInPlaceOfNone(t *testing.T) {
	usual := t.TempDir()
	for _, c := range []struct {
		usual     string
		env, want []string
	}{
		{usual, []string{"A=1"}, []string{"XDG_RUNTIME_DIR=" + usual, "A=1"}},
		{usual, []string{"XDG_RUNTIME_DIR=/own"}, []string{"XDG_RUNTIME_DIR=/own"}},
		{usual + "/none", []string{"A=1"}, []string{"A=1"}},
	} {
		if got := (&exec.Cmd{Env: withRuntimeDir(c.env, c.usual)}).Environ(); !slices.Equal(got, c.want) {
			t.Errorf("%q becomes %q, want %q", c.env, got, c.want)
		}
	}
}
