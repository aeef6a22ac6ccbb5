package datadir

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/superfarm/superfarm/api"
)

const bufferSize = 256 << 10

// Pack writes a folder to w as a compressed tar archive, from which GNU tar makes
// the same tree. After an error, what was written is no whole archive.
func Pack(ctx context.Context, w io.Writer, dir string, fidelity Fidelity, c Compression) (Stats, error) {
	compressor, err := c.writer(w, fidelity)
	if err != nil {
		return Stats{}, err
	}
	p := packer{ctx: ctx, out: bufio.NewWriterSize(compressor, bufferSize)}
	err = walk(ctx, dir, func(e *entry, content *os.File) error {
		if fidelity == Plain && e.kind == kindSymlink {
			return nil
		}
		return p.add(e, content)
	})
	if err == nil {
		err = cmp.Or(p.write(make([]byte, 2*blockSize)), p.out.Flush())
	}
	return p.stats, cmp.Or(err, compressor.Close())
}

type packer struct {
	ctx      context.Context
	out      *bufio.Writer
	stats    Stats
	deferred int
}

func (p *packer) write(data []byte) error {
	p.stats.TarBytes += int64(len(data))
	_, err := p.out.Write(data)
	return err
}

func (p *packer) add(e *entry, content *os.File) error {
	if p.stats.count(e); p.stats.Files > maxEntries {
		return api.Errorf(api.CodeRefused, "its data has over %d files, which is the limit of an archive; remove some", maxEntries)
	}
	if p.deferred += e.deferred(); p.deferred > maxDeferred {
		return api.Errorf(api.CodeRefused, "the names and attributes of its folders take over %d MB, which is the limit of an archive; remove some, such as %.200q", maxDeferred>>20, e.name)
	}
	head, err := header(e)
	if err != nil {
		return err
	}
	if err := p.write(head); err != nil {
		return err
	}
	for _, x := range e.extents {
		if err := p.extent(content, x); err != nil {
			return err
		}
	}
	return p.write(make([]byte, padding(e.stored())))
}

// extent reads straight into the buffer.
func (p *packer) extent(content *os.File, x extent) error {
	for x.length > 0 {
		if p.out.Available() == 0 {
			if err := cmp.Or(context.Cause(p.ctx), p.out.Flush()); err != nil {
				return err
			}
		}
		n := min(x.length, int64(p.out.Available()))
		data := p.out.AvailableBuffer()[:n]
		if _, err := content.ReadAt(data, x.offset); err != nil {
			return shrunk(content, err)
		}
		if err := p.write(data); err != nil {
			return err
		}
		x = extent{x.offset + n, x.length - n}
	}
	return nil
}

func shrunk(f *os.File, err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s became shorter while it was read; stop whatever writes to it", f.Name())
	}
	return err
}
