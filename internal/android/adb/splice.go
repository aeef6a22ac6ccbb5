package adb

import (
	"context"
	"io"
	"sync"
	"time"
)

// linger is how long Splice goes on passing last words to a side that is slow
// to take them, once the other side is gone for good.
const linger = 2 * time.Second

// Splice copies both ways until either side ends, and closes both. All that a
// side sent before it ended reaches the other. As in ADB, there is no half-close.
func Splice(a, b io.ReadWriteCloser) {
	ended, gone := make(chan struct{}, 1), make(chan struct{}, 1)
	var pumps sync.WaitGroup
	for _, way := range [][2]io.ReadWriteCloser{{a, b}, {b, a}} {
		from, to := way[0], way[1]
		// Both pumps may be stuck in a write, and so not see this happen.
		if s, ok := from.(interface{ lifetime() context.Context }); ok {
			defer context.AfterFunc(s.lifetime(), func() { signal(gone) })()
		}
		pumps.Go(func() {
			pump(to, from)
			// Closing a socket that is still being sent to resets it, which
			// drops what it has not yet delivered. So its peer hangs up first.
			if socket, ok := to.(interface{ CloseWrite() error }); ok && socket.CloseWrite() == nil {
				signal(gone)
			} else {
				signal(ended)
			}
		})
	}
	finished := make(chan struct{})
	go func() {
		pumps.Wait()
		close(finished)
	}()
	select {
	case <-ended:
	case <-gone:
		select {
		case <-ended:
		case <-finished:
		case <-time.After(linger):
		}
	}
	a.Close()
	b.Close()
	<-finished
}

// pump copies until from ends. If to stops listening, the rest is dropped, not
// left unread: to may have last words, which from may take only once it is heard.
func pump(to io.Writer, from io.Reader) {
	if _, err := io.Copy(to, from); err != nil {
		_, _ = io.Copy(io.Discard, from) // returns at once if it was from that failed
	}
}
