package tool

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/datadir"
	"github.com/superfarm/superfarm/lab"
)

// call runs a tool, and returns only once it has ended.
func call(job Job, target, source string, in io.Reader, out io.Writer) (datadir.Stats, error) {
	ours, its := net.Pipe()
	ended := make(chan error)
	go func() { ended <- serve(context.Background(), its, its, target, source, "/no/such/pipe") }()
	stats, err := Streams{In: ours, Out: ours, HangUp: func() { ours.Close() }}.Call(job, in, out)
	return stats, errors.Join(err, <-ended)
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestTheToolEndsWithItsCallWhateverHappens(t *testing.T) {
	from, to, noise := t.TempDir(), t.TempDir(), make([]byte, 3*maxFrame)
	rand.Read(noise)
	lab.WriteFile(t, from, "noise", string(noise))
	var archive bytes.Buffer
	pack := Job{Kind: Pack, Compression: datadir.Compression{Method: datadir.None}}
	packed, err := call(pack, "", from, nil, &archive)
	lab.Check(t, err)
	unpack := Job{Kind: Unpack, Limit: packed.TarBytes}
	unpacked, err := call(unpack, to, "", bytes.NewReader(archive.Bytes()), nil)
	if lab.Sh(t, to, "cmp noise $1/noise", from); err != nil || unpacked != packed {
		t.Errorf("packed %+v, unpacked %+v: %v", packed, unpacked, err)
	}

	theirs := errors.New("the caller's own")
	if _, err := call(pack, "", from, nil, failingWriter{theirs}); !errors.Is(err, theirs) {
		t.Errorf("a writer that fails: %v", err)
	}
	if _, err := call(unpack, t.TempDir(), "", io.MultiReader(&archive, iotest.ErrReader(theirs)), nil); !errors.Is(err, theirs) {
		t.Errorf("a reader that fails at its end: %v", err)
	}
	if _, err := call(unpack, t.TempDir(), "", rand.Reader, nil); api.CodeOf(err) != api.CodeValidation {
		t.Errorf("endless noise: %v", err)
	}
	dying := Streams{In: io.Discard, Out: strings.NewReader("m\x00\x00\x05falsed\x00\x00\x01x"), HangUp: func() {}}
	if _, err := dying.Call(pack, nil, io.Discard); !errors.Is(err, ErrEnded) {
		t.Errorf("a tool that dies: %v", err)
	}
}
