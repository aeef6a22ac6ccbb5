package setup

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"testing"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

// container is the files of one, by path. Each has mode 0750 and group 2000.
type container map[string]string

func (c container) CopyFromContainer(_ context.Context, _ string, o client.CopyFromContainerOptions) (client.CopyFromContainerResult, error) {
	text, ok := c[o.SourcePath]
	if !ok {
		return client.CopyFromContainerResult{}, cerrdefs.ErrNotFound
	}
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	err := w.WriteHeader(&tar.Header{Name: path.Base(o.SourcePath), Size: int64(len(text)), Mode: 0o750, Gid: 2000})
	_, errText := io.WriteString(w, text)
	return client.CopyFromContainerResult{Content: io.NopCloser(&archive)}, errors.Join(err, errText, w.Close())
}

func (c container) CopyToContainer(_ context.Context, _ string, o client.CopyToContainerOptions) (client.CopyToContainerResult, error) {
	archive := tar.NewReader(o.Content)
	header, err := archive.Next()
	if err != nil || header.Mode != 0o750 || header.Gid != 2000 {
		return client.CopyToContainerResult{}, errors.Join(err, errors.New("the script lost its mode or group"))
	}
	text, err := io.ReadAll(archive)
	c[path.Join(o.DestinationPath, header.Name)] = string(text)
	return client.CopyToContainerResult{}, err
}

func TestShieldGoesAheadOfTheFirstScript(t *testing.T) {
	const script = "import /init.environ.rc\non early-init\n    write /proc/sys/kernel/sysrq 0\n"
	for _, name := range []string{"/system/etc/init/hw/init.rc", "/init.rc"} {
		c := container{name: script}
		if ok, err := Shield(t.Context(), c, "android"); !ok || err != nil {
			t.Fatalf("%s: %v, %v", name, ok, err)
		}
		added, kept := strings.CutSuffix(c[name], script)
		if !kept || len(c) != 1 {
			t.Fatalf("got %q", c)
		}
		for _, file := range []string{"/proc/sys/kernel/modprobe", "/proc/sys/kernel/sysrq", "/proc/sysrq-trigger"} {
			if !strings.Contains(added, " "+file+" bind\n") {
				t.Errorf("%s is not covered", file)
			}
		}
		// Were a bind to fail, a write to what it covers would reach the host.
		for line := range strings.Lines(added) {
			if words := strings.Fields(line); words[0] == "write" && !strings.HasPrefix(words[1], "/dev/.") || strings.Contains(line, "pid_max") {
				t.Errorf("the shield has %q", line)
			}
		}
	}
}

func TestShieldWithoutAScript(t *testing.T) {
	if ok, err := Shield(t.Context(), container{}, "standin"); ok || err != nil {
		t.Errorf("got %v, %v", ok, err)
	}
	huge := container{"/init.rc": strings.Repeat("#", MaxScript+1)}
	if ok, err := Shield(t.Context(), huge, "odd"); ok || api.CodeOf(err) != api.CodeValidation {
		t.Errorf("got %v, %v", ok, err)
	}
}

func TestShieldingTwiceChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		script := rapid.SliceOf(rapid.Byte()).Draw(t, "script")
		if once := Shielded(script); !bytes.HasSuffix(once, script) || !bytes.Equal(Shielded(once), once) {
			t.Fatalf("got %s", once)
		}
	})
}
