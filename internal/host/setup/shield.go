package setup

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
)

// InitScripts are where init finds its first script: from Android 11, and before.
var InitScripts = []string{"/system/etc/init/hw/init.rc", "/init.rc"}

const (
	shieldStart = "# Super Farm: what Android writes to these files must not reach the host.\n"
	shieldEnd   = "# End of Super Farm's part.\n"
	// MaxScript is about twenty times Android's own.
	MaxScript = 1 << 20
)

// Copier copies files out of and into containers, as Docker's client does.
type Copier interface {
	CopyFromContainer(context.Context, string, client.CopyFromContainerOptions) (client.CopyFromContainerResult, error)
	CopyToContainer(context.Context, string, client.CopyToContainerOptions) (client.CopyToContainerResult, error)
}

// Shield keeps the Android in a container that has not started yet from
// overwriting the host's kernel settings. It reports false if the image has no
// script of Android's init. A second call changes nothing.
//
// Docker cannot do this: runc refuses to bind a file inside /proc, and init
// mounts a new /proc over any masked or read-only path. So init itself is told
// to, by an action that goes ahead of all others in its first script.
func Shield(ctx context.Context, engine Copier, container string) (bool, error) {
	for _, name := range InitScripts {
		header, script, err := readScript(ctx, engine, container, name)
		if cerrdefs.IsNotFound(err) {
			continue
		}
		if err != nil {
			return false, err
		}
		script = Shielded(script)
		header.Size = int64(len(script))
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		if err := w.WriteHeader(header); err != nil {
			return false, err
		}
		if _, err := w.Write(script); err != nil {
			return false, err
		}
		if err := w.Close(); err != nil {
			return false, err
		}
		_, err = engine.CopyToContainer(ctx, container, client.CopyToContainerOptions{DestinationPath: path.Dir(name), Content: &archive})
		return err == nil, err
	}
	return false, nil
}

func readScript(ctx context.Context, engine Copier, container, name string) (*tar.Header, []byte, error) {
	found, err := engine.CopyFromContainer(ctx, container, client.CopyFromContainerOptions{SourcePath: name})
	if err != nil {
		return nil, nil, err
	}
	defer found.Content.Close()
	archive := tar.NewReader(found.Content)
	header, err := archive.Next()
	if err != nil {
		return nil, nil, fmt.Errorf("reading the image's %s: %w", name, err)
	}
	if header.Typeflag != tar.TypeReg || header.Size > MaxScript {
		return nil, nil, api.Errorf(api.CodeValidation, "the image's %s is not a plain file of at most 1 MiB, "+
			"so the host's settings cannot be shielded from it; use an image built on redroid", name)
	}
	script, err := io.ReadAll(archive)
	return header, script, err
}

// Shielded returns an init script that begins by binding a private copy over
// each host-wide file. The copy takes writes and gives them back, which matters:
// init aborts if it cannot read back what it wrote to vm.mmap_rnd_bits. A line
// that fails, as for a file that this kernel lacks, is only logged.
func Shielded(script []byte) []byte {
	if bytes.HasPrefix(script, []byte(shieldStart)) {
		if _, rest, ok := bytes.Cut(script, []byte(shieldEnd)); ok {
			script = rest
		}
	}
	out := []byte(shieldStart + "on early-init\n")
	cover := func(file, fill string) {
		private := "/dev/.host" + strings.ReplaceAll(file, "/", ".")
		out = fmt.Appendf(out, "    "+fill+"\n    chmod 0644 %[2]s\n    mount none %[2]s %[1]s bind\n", file, private)
	}
	// Init has closed this to the host's users already, before it read any script.
	out = append(out, "    chmod 0444 /proc/cmdline\n"...)
	cover("/proc/cmdline", "copy %[1]s %[2]s")
	out = append(out, "    chmod 0440 /proc/cmdline\n"...)
	for _, s := range overwritten {
		cover(host.SysctlFile(s.name), "copy %[1]s %[2]s")
	}
	for _, file := range overwrittenFiles {
		cover(file, "copy %[1]s %[2]s")
	}
	for _, file := range triggers {
		cover(file, "write %[2]s 0")
	}
	return append(append(out, shieldEnd...), script...)
}
