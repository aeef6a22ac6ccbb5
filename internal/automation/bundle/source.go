package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// source finds what one of our flows calls: a file beside the caller, or else a stored flow.
type source struct {
	bundle *Bundle
	paths  map[string]string // of the files, by their shown names; a stored flow has none
	found  []string
}

// Flow implements flow.Source.
func (s *source) Flow(from, name string) (file string, text []byte, err error) {
	caller, isFile := s.paths[from]
	isFile = isFile && !s.bundle.files.alone
	relative := strings.ReplaceAll(name, `\`, "/")
	if isFile && (path.IsAbs(relative) || len(relative) > 2 && relative[1:3] == ":/") {
		return "", nil, fmt.Errorf("%.200q is a whole path, which means nothing on the farm; write it from the folder of this flow", name)
	}
	for _, suffix := range []string{"", ".yaml", ".yml"} {
		beside := path.Join(path.Dir(caller), relative+suffix)
		// login.yaml may well call the stored flow login.
		if !isFile || !fs.ValidPath(beside) || beside == caller && suffix != "" {
			continue
		}
		if info, err := fs.Stat(s.bundle.files, beside); err == nil && !info.IsDir() || errors.Is(err, fs.ErrPermission) {
			return s.file(beside)
		}
	}
	if text, ok := flow.Builtin(name); ok {
		return name, text, nil
	}
	err = api.Errorf(api.CodeNotFound, "there is no such flow")
	if stored := s.bundle.opts.Stored; stored != nil && !strings.ContainsAny(relative, "./") {
		text, err = stored(name)
	}
	switch {
	case err == nil:
		return name, text, nil
	case api.CodeOf(err) != api.CodeNotFound:
		return "", nil, fmt.Errorf("there is no file %.200q here, and a stored flow of that name could not be read: %w", name, err)
	case isFile:
		return "", nil, fmt.Errorf("there is no file %.200q beside this flow, and no stored flow of that name%s", name, s.hint(caller, relative))
	}
	return "", nil, fmt.Errorf("there is no stored or built-in flow %.200q%s", name, suggest.Hint(name, flow.Builtins()))
}

func (s *source) file(name string) (string, []byte, error) {
	shown := s.bundle.Show(name)
	text, err := s.bundle.files.read(name)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %s", shown, unreadable(err))
	}
	s.paths[shown], s.found = name, append(s.found, name)
	return shown, text, nil
}

func (s *source) hint(caller, name string) string {
	entries, _ := fs.ReadDir(s.bundle.files, path.Dir(path.Join(path.Dir(caller), name)))
	var names []string
	for _, e := range entries {
		if ext := path.Ext(e.Name()); ext == ".yaml" || ext == ".yml" {
			names = append(names, path.Join(path.Dir(name), e.Name()))
		}
	}
	return cmp.Or(suggest.Hint(name, names), suggest.Hint(name+".yaml", names), suggest.Hint(name, flow.Builtins()))
}

// watched is a bundle's files. Until stop, it notes which are asked for and
// bounds how much is read. After that it is safe for concurrent use.
type watched struct {
	files fs.FS
	alone bool // it is one text, with nothing beside it

	stopped bool
	asked   map[string]bool
	bytes   int64
}

func (w *watched) stop()       { w.stopped = true }
func (w *watched) spent() bool { return !w.stopped && w.bytes > maxRead }

// Stat implements fs.StatFS.
func (w *watched) Stat(name string) (fs.FileInfo, error) {
	if !w.stopped {
		w.asked[name] = true
	}
	return fs.Stat(w.files, name)
}

// Open implements fs.FS.
func (w *watched) Open(name string) (fs.File, error) {
	info, err := w.Stat(name) // first, because opening a named pipe may block
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case w.spent():
		return nil, errors.New("too much has been read")
	case !w.stopped:
		w.bytes += min(info.Size(), MaxText)
	}
	return w.files.Open(name)
}

func (w *watched) read(name string) ([]byte, error) {
	f, err := w.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return textfile.Read(f, "the file", MaxText)
}
