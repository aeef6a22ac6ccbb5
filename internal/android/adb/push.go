package adb

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// Push copies r to a file on the device, making folders as needed, and returns
// how much it read. A zero mtime means now. adbd removes an existing file
// first, and removes the new one if the push fails. It also grants the owner's
// permissions to everyone, so 0o644 becomes 0o666.
func Push(ctx context.Context, device Opener, r io.Reader, name string, mode fs.FileMode, mtime time.Time) (int64, error) {
	suffix := fmt.Sprintf(",%d", unixMode(mode.Perm()))
	s, err := openSync(ctx, device, name, MaxPath-len(suffix))
	if err != nil {
		return 0, pathError("push", name, err)
	}
	defer s.Close()
	if mtime.IsZero() {
		mtime = time.Now()
	}

	// adbd reports a failure at once, but goes on swallowing data.
	verdict := make(chan error, 1)
	go func() {
		verdict <- readVerdict(s)
		s.Close()
	}()
	records := &pushRecords{source: r, mtime: mtime, pending: textRecord("SEND", name+suffix)}
	sendErr := records.sendTo(s.Stream)
	if records.err != nil {
		s.Close()
		<-verdict
		return records.size, pathError("push", name, causeOr(ctx, records.err))
	}
	if err = <-verdict; err == nil && sendErr != nil {
		err = errorf(ErrProtocol, "the device reported success before it had the whole file")
	}
	return records.size, pathError("push", name, err)
}

func readVerdict(s io.Reader) error {
	id, size, err := readRecord(s)
	if err != nil {
		return err
	}
	if id != "OKAY" {
		return refusal(s, id, size)
	}
	// adbd sets the file's time after it answers, and before it hangs up.
	_, _ = s.Read(make([]byte, 1))
	return nil
}

// pushRecords reads as all that a push sends. It frames the source in place, in
// the buffer that it is given, and fills that buffer: each costs a round trip.
type pushRecords struct {
	source  io.Reader
	mtime   time.Time
	pending []byte // records other than DATA that are due first
	drained bool
	size    int64
	err     error // the source's
}

func (p *pushRecords) sendTo(s io.Writer) error {
	if direct, ok := s.(io.ReaderFrom); ok {
		_, err := direct.ReadFrom(p)
		return err
	}
	b := newBuffer(maxPayload)
	defer b.release()
	_, err := io.CopyBuffer(s, p, b.data)
	return err
}

func (p *pushRecords) Read(b []byte) (n int, err error) {
	for p.err == nil {
		copied := copy(b[n:], p.pending)
		p.pending, n = p.pending[copied:], n+copied
		switch room := len(b) - n - syncHeaderSize; {
		case p.drained && len(p.pending) == 0:
			return n, io.EOF
		case n == len(b) || n > 0 && room <= 0:
			return n, nil
		case room <= 0:
			return 0, io.ErrShortBuffer
		default:
			n += p.frame(b[n:][:syncHeaderSize+min(room, maxSyncData)])
		}
	}
	return 0, p.err
}

// frame fills b with one DATA record, as far as the source goes, and returns its length.
func (p *pushRecords) frame(b []byte) int {
	// Not io.ReadFull, whose io.ErrUnexpectedEOF is also what a cut HTTP body gives.
	end := syncHeaderSize
	for end < len(b) && p.err == nil {
		var n int
		n, p.err = p.source.Read(b[end:])
		end += n
	}
	if p.err == io.EOF { //nolint:errorlint // a Reader's end is io.EOF itself; a wrapped one is a failure
		p.err, p.drained = nil, true
		seconds := uint32(min(max(p.mtime.Unix(), 0), 1<<32-1))
		p.pending = appendRecord(appendRecord(nil, "DONE", seconds), "QUIT", 0)
	}
	if end == syncHeaderSize {
		return 0
	}
	p.size += int64(end - syncHeaderSize)
	appendRecord(b[:0], "DATA", uint32(end-syncHeaderSize))
	return end
}
