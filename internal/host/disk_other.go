//go:build !linux

package host

// FreeBytes knows nothing here.
func FreeBytes(string) (free int64, known bool) { return 0, false }
