package image

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/dustin/go-humanize"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
)

// reportEvery is the least time between two reports of the same step.
const reportEvery = 200 * time.Millisecond

// pull fetches an image that is absent or, with again, whatever its registry has now.
func (s *Store) pull(ctx context.Context, ref string, again bool, report Report) (Image, error) {
	switch {
	case isID(ref):
		return Image{}, api.Errorf(api.CodeNotFound, "no image on this machine has the id %s; name it by its tag, or bring it with `docker load`", api.ShortDigest(ref))
	case strings.HasPrefix(ref, ours):
		return Image{}, api.Errorf(api.CodeNotFound, "%s is not on this machine, and images named %s* are never pulled; make it with `sf image build VERSION`", ref, ours)
	}
	return s.flights.share(ctx, "pull "+ref, report, func(ctx context.Context, report Report) (Image, error) {
		before, err := s.inspect(ctx, ref)
		if err != nil || before.ID != "" && !again {
			return before, err
		}
		if err := s.download(ctx, ref, report); err != nil {
			return Image{}, s.pullFailure(ref, err)
		}
		ctx = context.WithoutCancel(ctx)
		img, err := s.inspect(ctx, ref)
		if err != nil {
			return Image{}, err
		}
		if img.ID == "" {
			return Image{}, s.pullFailure(ref, errors.New("the pull ended, but the image is not there"))
		}
		// A registry hands over an image of a single architecture without a word.
		if err := img.runsHere(); err != nil {
			s.undoPull(ctx, before, img)
			return Image{}, err
		}
		s.Log.Info("pulled an image", "image", ref, "id", img.ID)
		return img, nil
	})
}

func (s *Store) undoPull(ctx context.Context, before, pulled Image) {
	if before.ID == pulled.ID {
		return
	}
	_, err := s.Engine.ImageRemove(ctx, pulled.Ref, client.ImageRemoveOptions{PruneChildren: true})
	if before.ID != "" {
		_, again := s.Engine.ImageTag(ctx, client.ImageTagOptions{Source: before.ID, Target: before.Ref})
		err = errors.Join(err, again)
	}
	if err != nil {
		s.Log.Warn("cannot undo a pull", "image", pulled.Ref, "error", err)
	}
}

func (s *Store) download(ctx context.Context, ref string, report Report) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Docker waits for ever on a registry that falls silent in mid-layer.
	silence := time.AfterFunc(s.stall, func() {
		cancel(api.Errorf(api.CodeTimeout, "cannot pull %s: its registry sent nothing for %s; check this machine's network, and try again", ref, s.stall))
	})
	defer silence.Stop()
	defer func() {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()

	report("pulling " + ref)
	stream, err := s.Engine.ImagePull(ctx, ref, client.ImagePullOptions{})
	if err != nil {
		return err
	}
	progress, reported, lastStep, lastSaid := layers{}, time.Time{}, "", map[string]string{}
	for message, err := range stream.JSONMessages(ctx) {
		if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
		// With containerd's store, Docker repeats itself while nothing comes.
		if said := fmt.Sprint(message.Status, message.Progress); said != lastSaid[message.ID] {
			lastSaid[message.ID] = said
			silence.Reset(s.stall)
		}
		progress.note(message)
		if step, done, total := progress.sum(); total > 0 && (step != lastStep || time.Since(reported) >= reportEvery) {
			report(fmt.Sprintf("pulling %s: %s, %s of %s", ref, step, size(done), size(total)))
			reported, lastStep = time.Now(), step
		}
	}
	return nil
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// layers is how far each layer of a pull has got, by its id.
type layers map[string]layer

type layer struct{ size, fetched, unpacked int64 }

func (ls layers) note(m jsonstream.Message) {
	l, counted := ls[m.ID], m.Progress != nil && m.Progress.Total > 0
	switch {
	case m.Status == "Downloading" && counted:
		l.size, l.fetched = m.Progress.Total, m.Progress.Current
	case m.Status == "Extracting" && counted:
		l.size, l.fetched, l.unpacked = m.Progress.Total, m.Progress.Total, m.Progress.Current
	case m.Status == "Download complete":
		l.fetched = l.size
	case m.Status == "Pull complete":
		l.fetched, l.unpacked = l.size, l.size
	}
	ls[m.ID] = l
}

func (ls layers) sum() (step string, done, total int64) {
	var all layer
	for _, l := range ls {
		all = layer{all.size + l.size, all.fetched + l.fetched, all.unpacked + l.unpacked}
	}
	if all.fetched < all.size {
		return "downloading", all.fetched, all.size
	}
	return "unpacking", all.unpacked, all.size
}

// pullFailure words a failed pull. Docker gives its causes only as text.
func (s *Store) pullFailure(ref string, err error) error {
	explained := s.explain(err)
	switch {
	case api.CodeOf(err) != "", errors.Is(err, context.Canceled), client.IsErrConnectionFailed(err):
		return explained
	case api.CodeOf(explained) == api.CodeDiskFull:
		return fmt.Errorf("cannot pull %s: %w", ref, explained)
	}
	said := strings.TrimSpace(strings.TrimPrefix(err.Error(), "Error response from daemon: "))
	// The image's own name may hold any of these words.
	name, _, _ := strings.Cut(ref[strings.LastIndex(ref, "/")+1:], ":")
	text := strings.ToLower(strings.NewReplacer(ref, "", "/"+name+"/", "").Replace(said))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
	}
	code, cause := api.CodeUnavailable, "Docker gave up; try again, and see `journalctl -u docker` if it goes on"
	switch {
	case says("toomanyrequests", "too many requests", "rate limit", "rate exceeded", "limit exceeded"):
		code, cause = api.CodeRateLimited, "its registry limits this address's pulls; wait, or run `docker login` and `docker pull "+ref+"`"
	case says("no matching manifest", "no match for platform", "cannot be used on this platform"):
		code, cause = api.CodeValidation, "it was not built for this machine; name an image for linux/"+runtime.GOARCH
	case says("dial tcp", "no such host", "timeout exceeded", "i/o timeout", "handshake timeout", "deadline exceeded", "proxyconnect"):
		cause = "Docker cannot reach its registry; check this machine's network, DNS and Docker's proxy, or bring the image with `docker load`"
	case says("x509:", "http response to https client"):
		cause = "Docker does not trust its registry; check this machine's clock, or put the registry's certificate in /etc/docker/certs.d"
	// With containerd's store, Docker passes on a registry's own words without their code.
	case says("denied", "unauthorized", "no basic auth", "forbidden", "authentication required"), errdefs.IsUnauthorized(err), errdefs.IsPermissionDenied(err):
		cause = "it does not exist, or its registry wants a login; check the name, or run `docker login` and `docker pull " + ref + "`"
	case says("manifest unknown", "not found", "name unknown"):
		code, cause = api.CodeNotFound, "its registry has no such image or tag; check the name"
	case says("unexpected eof", "connection reset", "verification failed", "unexpected commit digest"):
		cause = "the download broke off or arrived damaged; try again"
	}
	return api.Errorf(code, "cannot pull %s: %s (%.300s)", ref, cause, strings.Join(strings.Fields(said), " "))
}
