package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// stdio is the file name that stands for stdin or stdout.
const stdio = "-"

func inputName(path string) string {
	if path == stdio {
		return "stdin"
	}
	return path
}

// unreadable words a file's error without the name of the system call.
func unreadable(path string, err error) error {
	if pe, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w", inputName(path), pe.Err)
	}
	return err
}

func folderError(path string) error { return fmt.Errorf("%s is a folder; name one file in it", path) }

// readInput returns a file of at most limit bytes, or stdin.
func (a *app) readInput(ctx context.Context, path string, limit int64) ([]byte, error) {
	if path != stdio && isDir(path) {
		return nil, folderError(path)
	}
	type result struct {
		data []byte
		err  error
	}
	// A read from a terminal or a pipe cannot be interrupted. After Ctrl-C this
	// goroutine is left to end with the process.
	read := make(chan result, 1)
	go func() {
		var r result
		if path == stdio {
			r.data, r.err = textfile.Read(a.In, inputName(path), limit)
		} else {
			r.data, r.err = textfile.ReadFile(path, limit)
		}
		read <- r
	}()
	select {
	case r := <-read:
		return r.data, unreadable(path, r.err)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// upload is a file, or stdin, that is open to be sent.
type upload struct {
	client.Upload
	io.Closer
	mode fs.FileMode // 0 for stdin
}

// openUpload opens a regular file, or stdin.
func (a *app) openUpload(ctx context.Context, path string) (upload, error) {
	if path == stdio {
		// Through a pipe, which unlike stdin lets go of its reader at Ctrl-C. As in
		// readInput, the goroutine is then left to end with the process.
		r, w := io.Pipe()
		stop := context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
		go func() {
			defer stop()
			_, err := io.Copy(w, a.In)
			// Ctrl-C also ends the program that feeds stdin, and what it wrote is not all.
			w.CloseWithError(cmp.Or(unreadable(path, err), context.Cause(ctx)))
		}()
		return upload{Upload: client.Upload{Name: inputName(path), Body: r, Size: -1}, Closer: r}, nil
	}
	info, err := os.Stat(path) // first, because opening a named pipe may block
	switch {
	case err != nil:
		return upload{}, unreadable(path, err)
	case info.IsDir():
		return upload{}, folderError(path)
	case !info.Mode().IsRegular():
		return upload{}, fmt.Errorf("%s is not a regular file; give - in its place, and send it to stdin", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return upload{}, unreadable(path, err)
	}
	return upload{client.Upload{Name: filepath.Base(path), Body: f, Size: info.Size()}, f, info.Mode()}, nil
}

func (a *app) checkOutput(output string) error {
	if output == stdio && a.json {
		return usagef("--json and -o - both need stdout; name a file with -o")
	}
	return nil
}

// savedFile is the answer of a command that writes a file.
type savedFile struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// download is save as the whole of a command.
func (a *app) download(output, name string, fill func(io.Writer) (int64, error)) error {
	return a.downloadAs(newFileMode(), output, name, fill)
}

// downloadAs is download with the mode of a file that is new.
func (a *app) downloadAs(mode fs.FileMode, output, name string, fill func(io.Writer) (int64, error)) error {
	var (
		saved savedFile
		err   error
	)
	saved.Path, err = a.saveAs(mode, output, name, func(w io.Writer) (err error) {
		saved.Bytes, err = fill(w)
		return err
	})
	if err != nil || output == stdio {
		return err
	}
	return a.answer(saved, func() { a.donef("Saved %s (%s)", saved.Path, size(saved.Bytes)) })
}

// save writes what fill does to where an -o flag says, and returns that path. A
// file is written whole or not at all. If output is a folder or empty, the file
// gets name.
func (a *app) save(output, name string, fill func(io.Writer) error) (string, error) {
	return a.saveAs(newFileMode(), output, name, fill)
}

func (a *app) saveAs(mode fs.FileMode, output, name string, fill func(io.Writer) error) (string, error) {
	if output == stdio {
		return output, a.Out.Data(fill)
	}
	path, err := outputPath(output, name)
	if err != nil {
		return "", err
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return path, atomicfile.WriteFunc(path, mode, fill)
	case info.Mode().IsRegular():
		return path, atomicfile.WriteFunc(path, info.Mode().Perm(), fill)
	}
	// Such as /dev/null or a named pipe, which must be written to, not replaced.
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return "", fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return path, errors.Join(fill(f), f.Close())
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// outputPath never lets name lead out of the folder. It makes one that ends in
// a slash and is not there.
func outputPath(output, name string) (string, error) {
	if output != "" && !os.IsPathSeparator(output[len(output)-1]) && !isDir(output) {
		return output, nil
	}
	if !filepath.IsLocal(name) || filepath.Base(name) != name || name == "." {
		return "", usagef("%q cannot be a file's name here; name the file with -o", name)
	}
	path := filepath.Join(output, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", fmt.Errorf("cannot make the folder %s: %w", output, errors.Unwrap(err))
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return "", fmt.Errorf("%s is a link, which may lead anywhere; to write through it, name it with -o", path)
	}
	return path, nil
}
