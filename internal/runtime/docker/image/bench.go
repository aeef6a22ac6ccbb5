package image

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
)

const (
	// labelBench holds the farm's name on a bench, and nothing on what is made there.
	labelBench = "io.superfarm.image.bench"
	benchName  = "superfarm-bench-"
	// tidyTime bounds a removal, which goes on after the work was cancelled.
	tidyTime = time.Minute
)

// A bench is a container in which an image is looked at or added to.
type bench struct {
	store *Store
	id    string
	// err is the first failure of a look, after which looks find nothing.
	err error
}

// openBench creates a bench without starting it. What is committed there has cfg.
func (s *Store) openBench(ctx context.Context, base Image, cfg container.Config) (*bench, error) {
	s.sweep.Do(func() { s.sweepBenches(ctx) })
	cfg.Image, cfg.Labels = base.ID, map[string]string{labelBench: s.Farm}
	if !base.runnable && len(cfg.Entrypoint) == 0 {
		cfg.Entrypoint = []string{"/init"} // Docker creates nothing without a command
	}
	// Were this cancelled, nobody would learn what to remove.
	made, err := s.Engine.ContainerCreate(context.WithoutCancel(ctx), client.ContainerCreateOptions{
		Name: benchName + strings.ToLower(rand.Text()[:10]), Config: &cfg,
	})
	if err != nil {
		return nil, s.explain(err)
	}
	return &bench{store: s, id: made.ID}, nil
}

// sweepBenches removes those that a killed daemon left.
func (s *Store) sweepBenches(ctx context.Context) {
	left, _ := s.Engine.ContainerList(ctx, client.ContainerListOptions{ // the next call reports a failure
		All: true, Filters: client.Filters{}.Add("label", labelBench+"="+s.Farm).Add("name", "^/?"+benchName),
	})
	for _, c := range left.Items {
		(&bench{store: s, id: c.ID}).close(ctx)
	}
}

func (b *bench) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	// Its only volumes are the nameless ones that its image asked for.
	if _, err := b.store.Engine.ContainerRemove(ctx, b.id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true}); err != nil {
		b.store.Log.Warn("cannot remove a temporary container", "id", b.id, "error", err)
	}
}

// resolve returns where a path leads if it is a link, the path itself if it is
// anything else, and "" if it is not there.
func (b *bench) resolve(ctx context.Context, name string) string {
	if b.err != nil {
		return ""
	}
	found, err := b.store.Engine.ContainerStatPath(ctx, b.id, client.ContainerStatPathOptions{Path: name})
	switch {
	case errdefs.IsNotFound(err), err != nil && b.leadsNowhere(ctx, name):
		return ""
	case err != nil:
		b.err = b.store.explain(fmt.Errorf("looking for %s in an image: %w", name, err))
		return ""
	case found.Stat.LinkTarget != "" && found.Stat.LinkTarget != name:
		return b.resolve(ctx, found.Stat.LinkTarget)
	}
	return name
}

// leadsNowhere reports whether a path runs into a file or a loop of links. Docker
// takes those for its own failure, and says which only when asked for the contents.
func (b *bench) leadsNowhere(ctx context.Context, name string) bool {
	found, err := b.store.Engine.CopyFromContainer(ctx, b.id, client.CopyFromContainerOptions{SourcePath: name})
	if err == nil {
		found.Content.Close()
	}
	return saysAny(err, "not a directory", "too many links", "too many levels")
}

func (b *bench) has(ctx context.Context, name string) bool { return b.resolve(ctx, name) != "" }

// find returns the first of the names that is in one of the folders, or "".
func (b *bench) find(ctx context.Context, folders []string, names ...string) string {
	for _, folder := range folders {
		if len(names) > 1 && !b.has(ctx, folder) {
			continue
		}
		if i := slices.IndexFunc(names, func(name string) bool { return b.has(ctx, path.Join(folder, name)) }); i >= 0 {
			return path.Join(folder, names[i])
		}
	}
	return ""
}

// put writes files at the root. Docker unpacks them confined to the container,
// and makes the folders that are missing.
func (b *bench) put(ctx context.Context, fill func(*tar.Writer) error) error {
	if b.err != nil {
		return b.err
	}
	return streamTar(fill, func(archive io.Reader) error {
		_, err := b.store.Engine.CopyToContainer(ctx, b.id, client.CopyToContainerOptions{DestinationPath: "/", Content: archive})
		if saysAny(err, "cannot overwrite", "not a directory", "too many levels") {
			return api.Errorf(api.CodeValidation, "it would put a file where the image has a folder, or the reverse; "+
				"use files that were made for this image (%v)", b.store.explain(err))
		}
		return b.store.explain(err)
	})
}

// saysAny looks in an error of Docker's, which gives its causes only as text.
func saysAny(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

// streamTar hands send the archive that fill writes. If fill fails, that is the cause.
func streamTar(fill func(*tar.Writer) error, send func(io.Reader) error) error {
	r, w := io.Pipe()
	filled := make(chan error, 1)
	go func() {
		archive := tar.NewWriter(w)
		err := fill(archive)
		if err == nil {
			err = archive.Close()
		}
		w.CloseWithError(err)
		filled <- err
	}()
	sent := send(r)
	r.Close()
	if err := <-filled; err != nil && (sent == nil || !errors.Is(err, io.ErrClosedPipe)) {
		return err
	}
	return sent
}

func writeFile(w *tar.Writer, name string, mode int64, data []byte) error {
	return copyFile(w, name, mode, int64(len(data)), bytes.NewReader(data))
}

func copyFile(w *tar.Writer, name string, mode, size int64, data io.Reader) error {
	if err := w.WriteHeader(&tar.Header{Name: strings.TrimPrefix(name, "/"), Mode: mode, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(w, data)
	return err
}

// run starts the bench and waits for it. It returns the end of its output.
func (b *bench) run(ctx context.Context) (status int64, output string, err error) {
	engine := b.store.Engine
	if _, err := engine.ContainerStart(ctx, b.id, client.ContainerStartOptions{}); err != nil {
		return 0, "", b.store.explain(err)
	}
	waiting := engine.ContainerWait(ctx, b.id, client.ContainerWaitOptions{})
	select {
	case err := <-waiting.Error:
		return 0, "", b.store.explain(err)
	case ended := <-waiting.Result:
		status = ended.StatusCode
	}
	var text strings.Builder
	if logs, err := engine.ContainerLogs(ctx, b.id, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: "6"}); err == nil {
		defer logs.Close()
		_, _ = stdcopy.StdCopy(&text, &text, io.LimitReader(logs, 4096)) // the status is what counts
	}
	return status, strings.Join(strings.Fields(text.String()), " "), nil
}

// commit makes an image of the bench, with a name unless that is "".
func (b *bench) commit(ctx context.Context, name string, labels map[string]string) (id string, err error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	all := map[string]string{labelBench: "", labelFarm: b.store.Farm}
	maps.Copy(all, labels)
	// Docker would finish a cancelled commit, and leave an image that nobody knows of.
	made, err := b.store.Engine.ContainerCommit(context.WithoutCancel(ctx), b.id, client.ContainerCommitOptions{
		Reference: name, Config: &container.Config{Labels: all},
	})
	if err == nil && name != "" {
		b.store.handOut(made.ID)
	}
	return made.ID, b.store.explain(err)
}
