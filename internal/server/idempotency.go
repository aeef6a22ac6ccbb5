package server

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"mime"
	"net/http"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	idempotencyHeader = "Idempotency-Key"
	idempotencyLife   = 10 * time.Minute
	maxIdempotencyKey = 255
)

// idempotency lets a client repeat a request whose answer it missed. A key is
// stored before the request acts, so not even a killed daemon acts twice.
type idempotency struct {
	db *sql.DB

	mu      sync.Mutex
	running map[requestKey]chan struct{}
}

// requestKey is a key in the name space of the grant that sent it.
type requestKey struct{ caller, key string }

// attempt is a stored request. Its status is 0 if it never answered.
type attempt struct {
	request string
	status  int
	answer  []byte
}

func (id *idempotency) serve(x *exchange, next http.Handler) {
	key := requestKey{caller: fmt.Sprintf("%s/%d", x.caller.Name(), x.caller.Since().UnixMilli()), key: x.r.Header.Get(idempotencyHeader)}
	if len(key.key) > maxIdempotencyKey {
		x.fail(api.Errorf(api.CodeValidation, "%s: the limit is %d characters", idempotencyHeader, maxIdempotencyKey))
		return
	}
	unlock, err := id.lock(x, key)
	if err != nil {
		x.fail(err)
		return
	}
	defer unlock()

	request := digestRequest(x.r)
	earlier, err := id.reserve(x, key)
	switch {
	case err != nil:
		x.fail(err)
	case earlier != nil:
		replay(x, earlier, request)
	default:
		x.w.keep = true
		next.ServeHTTP(x.w, x.r)
		if err := id.settle(x, key, request); err != nil {
			x.log.Error("cannot store an answer for its Idempotency-Key", "error", err)
		}
	}
}

// lock makes a repeat that arrives early wait for the first request's answer.
func (id *idempotency) lock(x *exchange, key requestKey) (unlock func(), err error) {
	for {
		id.mu.Lock()
		other, busy := id.running[key]
		if !busy {
			break
		}
		id.mu.Unlock()
		select {
		case <-other:
		case <-x.r.Context().Done():
			return nil, x.r.Context().Err()
		}
	}
	defer id.mu.Unlock()
	if id.running == nil {
		id.running = map[requestKey]chan struct{}{}
	}
	done := make(chan struct{})
	id.running[key] = done
	return func() {
		id.mu.Lock()
		defer id.mu.Unlock()
		delete(id.running, key)
		close(done)
	}, nil
}

// reserve returns the earlier attempt under a key, or stores that there is one now.
func (id *idempotency) reserve(x *exchange, key requestKey) (earlier *attempt, err error) {
	now := time.Now()
	err = store.Each(x.r.Context(), id.db, func(rows *sql.Rows) error {
		earlier = new(attempt)
		return rows.Scan(&earlier.request, &earlier.status, &earlier.answer)
	}, `SELECT request, status, answer FROM idempotency WHERE caller = ? AND key = ? AND expires > ?`, key.caller, key.key, now.UnixMilli())
	if earlier != nil || err != nil {
		return earlier, err
	}
	return nil, store.Tx(x.r.Context(), id.db, func(tx *sql.Tx) error {
		if _, err := tx.Exec(`DELETE FROM idempotency WHERE expires <= ?`, now.UnixMilli()); err != nil {
			return err
		}
		_, err := tx.Exec(`INSERT INTO idempotency (caller, key, request, status, answer, expires) VALUES (?, ?, '', 0, x'', ?)`,
			key.caller, key.key, now.Add(idempotencyLife).UnixMilli())
		return err
	})
}

// settle keeps a success for replays. A refusal changed nothing, and an upload
// that broke off cannot be compared, so those free their key.
func (id *idempotency) settle(x *exchange, key requestKey, request *requestDigest) error {
	if x.w.status >= http.StatusBadRequest || !request.whole(x.route.upload) {
		return store.Exec(x.r.Context(), id.db, `DELETE FROM idempotency WHERE caller = ? AND key = ?`, key.caller, key.key)
	}
	return store.Exec(x.r.Context(), id.db, `UPDATE idempotency SET request = ?, status = ?, answer = ?, expires = ? WHERE caller = ? AND key = ?`,
		request.sum(), x.w.status, x.w.kept, time.Now().Add(idempotencyLife).UnixMilli(), key.caller, key.key)
}

func replay(x *exchange, earlier *attempt, request *requestDigest) {
	switch {
	case earlier.status == 0:
		x.fail(api.Errorf(api.CodeConflict, "the daemon stopped while it handled the first request with this %s, which may have taken effect; look, and then use a new key", idempotencyHeader))
	case !request.whole(false) || request.sum() != earlier.request:
		x.fail(api.Errorf(api.CodeIdempotencyReused, "this %s was used for another request in the last %.0f minutes; use a new key", idempotencyHeader, idempotencyLife.Minutes()))
	default:
		x.audit.Detail = "replayed"
		x.w.Header().Set("Idempotency-Replayed", "true")
		x.w.Header().Set("Content-Type", "application/json")
		x.w.WriteHeader(earlier.status)
		_, _ = x.w.Write(earlier.answer) // it fails only if the client has left
	}
}

// requestDigest sums up a request as its body is read.
type requestDigest struct {
	io.Closer
	body io.Reader

	mu   sync.Mutex
	hash hash.Hash
	read bool
	// A form's boundary is new each time that it is sent, so it is left out. The
	// last bytes are held back, since they may be the start of one.
	boundary, held []byte
}

func digestRequest(r *http.Request) *requestDigest {
	d := &requestDigest{Closer: r.Body, body: r.Body, hash: sha256.New()}
	fmt.Fprintln(d.hash, r.Method, r.URL.RequestURI())
	_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	d.boundary, r.Body = []byte(params["boundary"]), d
	return d
}

func (d *requestDigest) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	d.mu.Lock()
	defer d.mu.Unlock()
	text := p[:n]
	if len(d.boundary) > 0 {
		text = bytes.ReplaceAll(append(d.held, text...), d.boundary, nil)
		cut := max(0, len(text)-len(d.boundary))
		text, d.held = text[:cut], text[cut:]
	}
	d.hash.Write(text)
	d.read = true
	return n, err
}

// whole reads the rest of the body and reports whether it all came. With
// ifBegun, a body that nobody wanted is not asked for now.
func (d *requestDigest) whole(ifBegun bool) bool {
	d.mu.Lock()
	begun := d.read
	d.mu.Unlock()
	if ifBegun && !begun {
		return false
	}
	_, err := io.Copy(io.Discard, d)
	return err == nil
}

func (d *requestDigest) sum() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hash.Write(d.held)
	d.held = nil
	return hex.EncodeToString(d.hash.Sum(nil))
}
