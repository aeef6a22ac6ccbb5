package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// stallTimeout ends a transfer in which nothing moves. One that moves may take any time.
const stallTimeout = time.Minute

// Destination is where a pushed file goes.
type Destination struct {
	// Remote is a file, or a folder in which it keeps its name. Empty is Download.
	Remote string
	// Mode is 0 for rw-r--r--.
	Mode fs.FileMode

	gallery bool
}

func (s *Service) transferLimit() Limit {
	return Limit{MiB: s.Config().Control.MaxTransferMB, Setting: "control.max_transfer_mb"}
}

// Push copies an upload to the selected Androids. For one Android it flows
// straight through, and the task has ended when Push returns.
func (s *Service) Push(ctx context.Context, caller *auth.Caller, selector string, upload Upload, to Destination) (api.Task, error) {
	chosen, err := s.Farm.Select(caller, selector)
	if err != nil {
		return api.Task{}, err
	}
	remote := cmp.Or(to.Remote, "/sdcard/Download/")
	if err := device.CheckRemote(remote); err != nil {
		return api.Task{}, err
	}
	kind := "push"
	if to.gallery {
		kind = "gallery"
	}
	push := func(content func(context.Context) io.Reader, cleanup func()) (api.Task, error) {
		return s.startOn(ctx, caller, chosen, action{
			Spec: task.Spec{Kind: kind, Title: kind + " " + upload.Label(), Parallel: s.Config().Control.Concurrency, Cleanup: cleanup},
			use:  farm.Shell,
			do: func(ctx context.Context, h *farm.Handle, job *task.Job) (string, error) {
				ctx, watch := watchTransfer(ctx, job.Report)
				defer watch.stop()
				path, n, err := h.Device().Push(ctx, watch.reader(content(ctx)), remote, upload.Name, cmp.Or(to.Mode, 0o644))
				detail := fmt.Sprintf("%s (%s)", path, humanize.IBytes(uint64(n)))
				if err != nil || !to.gallery {
					return detail, err
				}
				confirmed, err := h.Device().ScanMedia(ctx, path)
				if !confirmed {
					detail += "; the media store was told, and does not say whether it lists the file"
				}
				return detail, err
			},
		})
	}

	if len(chosen) > 1 {
		file, err := s.Spool(upload, s.transferLimit())
		if err != nil {
			return api.Task{}, err
		}
		return push(func(context.Context) io.Reader { return io.NewSectionReader(file, 0, file.Size) }, file.Discard)
	}
	if upload, err = upload.Within(s.transferLimit()); err != nil {
		return api.Task{}, err
	}
	t, err := push(func(ctx context.Context) io.Reader {
		context.AfterFunc(ctx, func() { upload.Abort(context.Cause(ctx)) })
		return upload.Body
	}, nil)
	if err != nil {
		return t, err
	}
	// Not even a caller who has left ends this wait: the task still holds the body.
	if err := s.Tasks.Wait(context.WithoutCancel(ctx), caller, t.ID, nil); err != nil {
		return t, err
	}
	return s.Tasks.Summary(ctx, caller, t.ID)
}

// Gallery copies a picture, video or sound to the selected Androids, and has their media store list it.
func (s *Service) Gallery(ctx context.Context, caller *auth.Caller, selector string, upload Upload) (api.Task, error) {
	if _, err := s.Farm.Select(caller, selector); err != nil {
		return api.Task{}, err
	}
	folder, err := device.MediaFolder(upload.Name)
	if err != nil {
		return api.Task{}, err
	}
	return s.Push(ctx, caller, selector, upload, Destination{Remote: folder, gallery: true})
}

// Pull copies a file of an Android to w.
func (s *Service) Pull(ctx context.Context, caller *auth.Caller, id int, path string, w io.Writer) error {
	limit := s.transferLimit()
	return s.Farm.With(ctx, caller, id, farm.Shell, func(ctx context.Context, h *farm.Handle) error {
		ctx, watch := watchTransfer(ctx, nil)
		defer watch.stop()
		tooLarge := limit.ExceededBy(fmt.Sprintf("%.200q", path))
		switch info, err := h.Device().Stat(ctx, path); {
		case api.CodeOf(err) == api.CodeTimeout:
			return err
		case err == nil && info.Mode.IsDir():
			return api.Errorf(api.CodeValidation, "%.200q is a folder; name one of its files, which `sf files` lists", path)
		case err == nil && info.Size > limit.Bytes():
			return tooLarge
		}
		// What a file says of its size is no bound: it can grow, or be a device.
		_, err := h.Device().Pull(ctx, path, writerFunc(func(p []byte) (int, error) {
			if watch.moved(len(p)) > limit.Bytes() {
				return 0, tooLarge
			}
			return w.Write(p)
		}))
		return err
	})
}

// Files lists a folder of an Android.
func (s *Service) Files(ctx context.Context, caller *auth.Caller, id int, path string) (api.FileList, error) {
	return ask(ctx, s, caller, id, farm.Shell, func(ctx context.Context, h *farm.Handle) (api.FileList, error) {
		path := cmp.Or(path, "/sdcard")
		entries, err := h.Device().List(ctx, path)
		list := api.FileList{Path: path, Files: make([]api.File, len(entries))}
		for i, e := range entries {
			list.Files[i] = api.File{Name: e.Name, Size: e.Size, Mode: e.Mode.String(), Dir: e.Mode.IsDir(), Modified: e.ModTime.UTC()}
		}
		return list, err
	})
}

// transferWatch reports a transfer's progress, and ends it if there is none.
type transferWatch struct {
	stalled  *time.Timer
	cancel   context.CancelCauseFunc
	report   func(api.Progress)
	total    int64
	reported time.Time
}

func watchTransfer(ctx context.Context, report func(api.Progress)) (context.Context, *transferWatch) {
	ctx, cancel := context.WithCancelCause(ctx)
	stalled := time.AfterFunc(stallTimeout, func() {
		cancel(api.Errorf(api.CodeTimeout, "the transfer stood still for %s; check the device's connection", stallTimeout))
	})
	return ctx, &transferWatch{stalled: stalled, cancel: cancel, report: report, reported: time.Now()}
}

func (w *transferWatch) moved(n int) (total int64) {
	w.total += int64(n)
	if now := time.Now(); now.Sub(w.reported) > 250*time.Millisecond {
		w.reported = now
		w.stalled.Reset(stallTimeout)
		if w.report != nil {
			w.report(api.Progress{Message: humanize.IBytes(uint64(w.total))})
		}
	}
	return w.total
}

func (w *transferWatch) reader(r io.Reader) io.Reader {
	return io.TeeReader(r, writerFunc(func(p []byte) (int, error) {
		w.moved(len(p))
		return len(p), nil
	}))
}

func (w *transferWatch) stop() {
	w.stalled.Stop()
	w.cancel(nil)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
