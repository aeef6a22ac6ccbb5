package atomicfile

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteJSON replaces the file at path with a value. If need be it makes its folder, which is never
// seen without the file. Only their owner can read either. With an empty indent the file is one line.
func WriteJSON(path string, v any, indent string) error {
	write := func(dir string) error {
		return WriteFunc(filepath.Join(dir, filepath.Base(path)), 0o600, func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", indent)
			return encoder.Encode(v)
		})
	}
	dir := filepath.Dir(path)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		// Another writer may make it meanwhile.
		if err := makeFolder(dir, write); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return write(dir)
}
