package atomicfile

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
)

// WriteJSON replaces the file at path with a value, and makes its folder if need be.
// Only their owner can read either. With an empty indent the file is one line.
func WriteJSON(path string, v any, indent string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return WriteFunc(path, 0o600, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", indent)
		return encoder.Encode(v)
	})
}
