package image

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// Where the sidecar's image has the program, and what a dynamic one needs. The
// base keeps its own C library, for its OpenVPN.
const (
	programPath = "/sf"
	libraryDir  = "/sf.lib"
	loaderPath  = libraryDir + "/loader"
)

// program is sf with all that it needs to run. Its files are held open, so
// that what is copied is what was hashed, whatever replaces them on disk.
type program struct {
	files  []programFile
	digest string
}

type programFile struct {
	*os.File
	at string // its path in the image
}

// loadProgram reads the program once.
func (s *Store) loadProgram(ctx context.Context) (*program, error) {
	s.mu.Lock()
	p := s.program
	s.mu.Unlock()
	if p != nil {
		return p, nil
	}
	_, err := s.flights.share(ctx, "program", nil, func(ctx context.Context, _ Report) (Image, error) {
		p, err := openProgram(ctx, cmp.Or(s.Program, "/proc/self/exe"))
		if err != nil {
			return Image{}, api.Errorf(api.CodeUnavailable, "cannot copy sf into the sidecar's image: %w; run a release of sf for Linux, or build it with CGO_ENABLED=0", err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.program == nil {
			s.program = p
		} else {
			p.close()
		}
		return Image{}, nil
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.program, err
}

func openProgram(ctx context.Context, name string) (*program, error) {
	p := &program{}
	err := p.add(name, programPath)
	if err == nil {
		err = p.addLibraries(ctx)
	}
	hash := sha256.New()
	if err == nil {
		err = p.write(tar.NewWriter(hash))
	}
	if err != nil {
		p.close()
		return nil, err
	}
	p.digest = fmt.Sprintf("%x", hash.Sum(nil))
	return p, nil
}

func (p *program) add(name, at string) error {
	f, err := os.Open(name)
	if err == nil {
		p.files = append(p.files, programFile{f, at})
	}
	return err
}

// addLibraries adds a dynamic program's loader and the libraries that it lists.
func (p *program) addLibraries(ctx context.Context) error {
	exe := p.files[0].File
	loader, err := loaderOf(exe)
	if err != nil || loader == "" {
		return err
	}
	if err := p.add(loader, loaderPath); err != nil {
		return err
	}
	list := exec.CommandContext(ctx, loader, "--list", "/proc/self/fd/3")
	list.ExtraFiles = []*os.File{exe}
	out, err := list.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s cannot list its libraries: %w: %.200s", loader, err, out)
	}
	for line := range strings.Lines(string(out)) {
		// libc.so.6 => /lib/x86_64-linux-gnu/libc.so.6 (0x00007f0e4a400000)
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if file, _, found := strings.Cut(rest, " (0x"); found && path.IsAbs(file) {
			if err := p.add(file, path.Join(libraryDir, path.Base(name))); err != nil {
				return err
			}
		}
	}
	return nil
}

// loaderOf returns the path of a program's loader, or "" if it is static.
func loaderOf(exe io.ReaderAt) (string, error) {
	file, err := elf.NewFile(exe)
	if err != nil {
		return "", fmt.Errorf("it is not a Linux program (%w)", err)
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), err
		}
	}
	return "", nil
}

func (p *program) write(w *tar.Writer) error {
	for _, f := range p.files {
		info, err := f.Stat()
		if err != nil {
			return err
		}
		if err := copyFile(w, f.at, 0o755, info.Size(), io.NewSectionReader(f, 0, math.MaxInt64)); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) entrypoint() []string {
	if len(p.files) == 1 {
		return []string{programPath, "sidecar"}
	}
	return []string{loaderPath, "--library-path", libraryDir, programPath, "sidecar"}
}

func (p *program) close() {
	for _, f := range p.files {
		f.Close()
	}
}
