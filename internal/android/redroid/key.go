package redroid

import (
	"archive/tar"
	"bytes"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
)

// KeyArchive returns a tar to unpack at / of a container before it first starts.
// It makes adbd accept key, with no dialog and before the framework is up.
//
// The key goes in /adb_keys, replacing the link that some images have there. The
// other place, /data/misc/adb/adb_keys, is rewritten by the framework, expires
// its keys, and travels with a copy of the volume.
func KeyArchive(key *adb.PublicKey) []byte {
	line := key.String() + "\n"
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	// Writing to memory cannot fail. adbd reads the file as the user shell.
	_ = w.WriteHeader(&tar.Header{Name: "adb_keys", Mode: 0o644, Size: int64(len(line)), ModTime: time.Unix(0, 0)})
	_, _ = w.Write([]byte(line))
	_ = w.Close()
	return archive.Bytes()
}
