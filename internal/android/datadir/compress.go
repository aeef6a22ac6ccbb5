package datadir

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"runtime"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/superfarm/superfarm/api"
)

// The methods of compression.
const (
	Zstd = "zstd"
	Gzip = "gzip"
	None = "none"
)

// maxWindow bounds the memory of decompressing. The program zstd passes it only with --long or --ultra.
const maxWindow = 32 << 20

// Compression says how an archive is written.
type Compression struct {
	Method string
	// Level is zstd's, from 1 to 22, or 0 for 3. Gzip's ends at 9.
	Level int
}

// budgets bound the memory of zstd, whose workers each have several windows. A
// Plain tree is packed inside the daemon, and an Exact one by a process of its own.
var budgets = map[Fidelity]struct{ window, workers int }{Plain: {1 << 20, 2}, Exact: {2 << 20, 16}}

func (c Compression) writer(w io.Writer, fidelity Fidelity) (io.WriteCloser, error) {
	switch level := cmp.Or(c.Level, 3); c.Method {
	case Zstd:
		budget := budgets[fidelity]
		return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(level)), zstd.WithWindowSize(budget.window),
			zstd.WithEncoderConcurrency(min(runtime.GOMAXPROCS(0), budget.workers)), zstd.WithConcurrentBlocks(true))
	case Gzip:
		return gzip.NewWriterLevel(w, min(level, gzip.BestCompression))
	case None:
		return uncompressed{w}, nil
	default:
		return nil, api.Errorf(api.CodeValidation, "compression: %.40q will not do; use zstd, gzip or none", c.Method)
	}
}

type uncompressed struct{ io.Writer }

func (uncompressed) Close() error { return nil }

// decompress tells the method by the first bytes.
func decompress(r *bufio.Reader) (io.ReadCloser, error) {
	switch magic, _ := r.Peek(4); {
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		// With no goroutines, r is not read once the caller has returned.
		d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow), zstd.WithDecoderMaxMemory(maxWindow))
		if err != nil {
			return nil, err
		}
		return d.IOReadCloser(), nil
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		return gzip.NewReader(r)
	default:
		return io.NopCloser(r), nil
	}
}
