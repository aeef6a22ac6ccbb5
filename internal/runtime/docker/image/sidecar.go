package image

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
)

const (
	sidecarName = ours + "net:"
	sidecarKind = "net"
	// sidecarEnv keeps a dynamic sf from looking for its C library's resolver.
	sidecarEnv = "GODEBUG=netdns=go"
	// installTime bounds adding OpenVPN, which takes seconds where there is a network.
	installTime = 2 * time.Minute
)

func programFolders() []string {
	return []string{"/usr/sbin", "/sbin", "/usr/local/sbin", "/usr/bin", "/bin", "/usr/local/bin"}
}

// rootBundles are where Linux systems keep their CA roots, and where Go looks for them.
func rootBundles() []string {
	return []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
}

// nameOf names a sidecar's image after all that goes into it.
func nameOf(parts ...string) string {
	return fmt.Sprintf("%s%.8x", sidecarName, sha256.Sum256([]byte(strings.Join(parts, "\n"))))
}

// Sidecar returns the sidecar's image, which it builds once from sf and
// docker.sidecar_base. If the base or OpenVPN cannot be had, the image is one
// without them, which serves every other mode.
func (s *Store) Sidecar(ctx context.Context, report Report) (Image, error) {
	return s.sidecar(ctx, false, report)
}

// SidecarWithOpenVPN is Sidecar for one that must have OpenVPN. It tries again
// what failed before.
func (s *Store) SidecarWithOpenVPN(ctx context.Context, report Report) (Image, error) {
	img, err := s.sidecar(ctx, true, report)
	if err == nil && img.lack != nil {
		return Image{}, fmt.Errorf("the sidecar has no OpenVPN: %w", img.lack)
	}
	return img, err
}

func (s *Store) sidecar(ctx context.Context, insist bool, report Report) (Image, error) {
	base, err := canonical(s.Config().Docker.SidecarBase)
	if err != nil {
		return Image{}, fmt.Errorf("docker.sidecar_base: %w", err)
	}
	p, err := s.loadProgram(ctx)
	if err != nil {
		return Image{}, err
	}
	img, err := s.builtSidecar(ctx, p, base, insist)
	if err == nil && img.ID == "" {
		img, err = s.flights.share(ctx, "sidecar on "+base, report, func(ctx context.Context, report Report) (Image, error) {
			return s.buildSidecar(ctx, p, base, report)
		})
	}
	if err != nil {
		return Image{}, err
	}
	s.handOut(img.ID)
	if img.lack == nil { // or an older sf's may be all that holds OpenVPN
		s.prune.Do(func() { s.removeOld(ctx, sidecarKind, img.Labels[labelBaseID]) })
	}
	return img, nil
}

// builtSidecar returns the image that was built before, if there is one.
func (s *Store) builtSidecar(ctx context.Context, p *program, base string, insist bool) (Image, error) {
	pin, err := s.pinned(ctx, base)
	if err != nil {
		return Image{}, err
	}
	img, err := s.inspect(ctx, nameOf(p.digest, base, pin))
	s.mu.Lock()
	lesser, settled := s.lesser[base]
	s.mu.Unlock()
	if err != nil || img.ID != "" || insist || !settled {
		return img, err
	}
	if still, err := s.inspect(ctx, lesser.ID); still.ID == "" {
		return Image{}, err
	}
	return lesser, nil
}

func (s *Store) buildSidecar(ctx context.Context, p *program, ref string, report Report) (Image, error) {
	base, lack := s.obtain(ctx, ref, report)
	if lack != nil {
		lack = fmt.Errorf("docker.sidecar_base: %w", lack)
	} else {
		base, lack = s.withOpenVPN(ctx, base, report)
	}
	if lack == nil {
		pin, err := s.pinned(ctx, ref)
		if err != nil {
			return Image{}, err
		}
		return s.assemble(ctx, nameOf(p.digest, ref, pin), p, base, report)
	}
	// What the network withholds stops only those who need OpenVPN. A changed
	// base, a wrong setting or a full disk stops all.
	if !slices.Contains([]api.Code{api.CodeUnavailable, api.CodeNotFound, api.CodeRateLimited, api.CodeTimeout}, api.CodeOf(lack)) {
		return Image{}, lack
	}
	img, err := s.assemble(ctx, nameOf(p.digest, "without OpenVPN", base.ID), p, base, report)
	if err != nil {
		return Image{}, err
	}
	img.lack = lack
	s.Log.Warn("the sidecar has no OpenVPN, which only OpenVPN's profiles need", "error", lack)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lesser[ref] = img
	return img, nil
}

// withOpenVPN returns the base if it has OpenVPN, else an image of it that has.
// That one is kept, so that a new sf needs no network. On failure it returns the base.
func (s *Store) withOpenVPN(ctx context.Context, base Image, report Report) (Image, error) {
	name := nameOf("OpenVPN", base.ID)
	if img, err := s.inspect(ctx, name); err != nil {
		return base, err
	} else if img.ID != "" {
		return img, nil
	}
	command, err := s.installer(ctx, base)
	if err != nil || command == nil {
		return base, err
	}

	report("adding OpenVPN to the sidecar's image")
	b, err := s.openBench(ctx, base, container.Config{Entrypoint: command, User: "0"})
	if err != nil {
		return base, err
	}
	defer b.close(ctx)
	bounded, cancel := context.WithTimeout(ctx, installTime)
	defer cancel()
	status, output, err := b.run(bounded)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		output = "it had not finished after " + installTime.String()
	case err != nil:
		return base, err
	case status == 0 && b.find(ctx, programFolders(), "openvpn") != "":
		if _, err := b.commit(ctx, name, map[string]string{labelKind: sidecarKind}); err != nil {
			return base, err
		}
		return s.inspect(ctx, name)
	}
	return base, cmp.Or[error](b.err, api.Errorf(api.CodeUnavailable, "%s could not add OpenVPN to %s; let containers reach the internet, "+
		"or set docker.sidecar_base to an image that has OpenVPN 2.6 (%.400s)", command[0], base.Ref, output))
}

// installer returns the command that adds OpenVPN to an image, or nil if it has it.
func (s *Store) installer(ctx context.Context, base Image) ([]string, error) {
	b, err := s.openBench(ctx, base, container.Config{})
	if err != nil {
		return nil, err
	}
	defer b.close(ctx)
	if b.find(ctx, programFolders(), "openvpn") != "" {
		return nil, nil
	}
	if apk := b.find(ctx, programFolders(), "apk"); apk != "" {
		return []string{apk, "add", "--no-cache", "openvpn"}, nil
	}
	return nil, cmp.Or[error](b.err, api.Errorf(api.CodeUnavailable,
		"%s has neither OpenVPN nor Alpine's apk to add it; set docker.sidecar_base to an image that has one of them", base.Ref))
}

// assemble puts the program on a base, or on nothing if the base is absent.
func (s *Store) assemble(ctx context.Context, name string, p *program, base Image, report Report) (Image, error) {
	if img, err := s.inspect(ctx, name); err != nil || img.ID != "" {
		return img, err
	}
	report("building the sidecar's image")
	build := s.assembleOn
	if base.ID == "" {
		build = s.assembleAlone
	}
	if err := build(ctx, name, p, base); err != nil {
		return Image{}, fmt.Errorf("cannot build the sidecar's image: %w", err)
	}
	s.Log.Info("built the sidecar's image", "image", name, "base", base.Ref)
	return s.inspect(ctx, name)
}

func (s *Store) assembleOn(ctx context.Context, name string, p *program, base Image) error {
	b, err := s.openBench(ctx, base, container.Config{
		Entrypoint: p.entrypoint(), User: "0", Env: []string{sidecarEnv}, StopSignal: "SIGTERM",
		Healthcheck: &container.HealthConfig{Test: []string{"NONE"}},
	})
	if err != nil {
		return err
	}
	defer b.close(ctx)
	hasRoots := slices.ContainsFunc(rootBundles(), func(bundle string) bool { return b.has(ctx, bundle) })
	if err := b.put(ctx, sidecarFiles(p, !hasRoots)); err != nil {
		return err
	}
	_, err = b.commit(ctx, name, map[string]string{labelKind: sidecarKind, labelBase: base.Ref, labelBaseID: base.ID})
	return err
}

func (s *Store) assembleAlone(ctx context.Context, name string, p *program, _ Image) error {
	entrypoint, err := json.Marshal(p.entrypoint())
	if err != nil {
		return err
	}
	return streamTar(sidecarFiles(p, true), func(archive io.Reader) error {
		answer, err := s.Engine.ImageImport(ctx, client.ImageImportSource{Source: archive, SourceName: "-"}, name, client.ImageImportOptions{
			Changes: []string{"ENTRYPOINT " + string(entrypoint), "ENV " + sidecarEnv, fmt.Sprintf("LABEL %s=%q %s=%s", labelFarm, s.Farm, labelKind, sidecarKind)},
		})
		if err != nil {
			return s.explain(err)
		}
		defer answer.Close()
		for messages := json.NewDecoder(answer); messages.More(); {
			var message jsonstream.Message
			if err := messages.Decode(&message); err != nil {
				return s.explain(err)
			} else if message.Error != nil {
				return s.explain(message.Error)
			}
			if isID(message.Status) {
				s.handOut(message.Status)
			}
		}
		return ctx.Err()
	})
}

// sidecarFiles writes the program and, for a base without any, this machine's CA roots.
func sidecarFiles(p *program, withRoots bool) func(*tar.Writer) error {
	return func(w *tar.Writer) error {
		if err := p.write(w); err != nil || !withRoots {
			return err
		}
		for _, bundle := range rootBundles() {
			if roots, err := os.ReadFile(bundle); err == nil {
				return writeFile(w, rootBundles()[0], 0o644, roots)
			}
		}
		return nil
	}
}
