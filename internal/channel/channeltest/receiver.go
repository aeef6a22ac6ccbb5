package channeltest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Receiver keeps the webhooks that it is sent.
type Receiver struct {
	mu    sync.Mutex
	hooks []Hook
	reply func(http.ResponseWriter, Hook)
}

// Hook is one attempt to deliver a webhook.
type Hook struct {
	Request
	At time.Time
}

// Reply sets how it answers from now on. With nil, as at first, it takes all.
func (r *Receiver) Reply(reply func(http.ResponseWriter, Hook)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reply = reply
}

// Hooks returns every attempt, oldest first.
func (r *Receiver) Hooks() []Hook {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.hooks)
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil || req.Method != http.MethodPost || req.Header.Get("Content-Type") != "application/json" {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	hook := Hook{Request{req.Header, string(body)}, time.Now()}
	r.mu.Lock()
	r.hooks = append(r.hooks, hook)
	reply := r.reply
	r.mu.Unlock()
	if reply != nil {
		reply(w, hook)
	}
}

// Verify checks a hook as the Standard Webhooks specification asks of a receiver.
func (h Hook) Verify(secret string) error {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < 24 || len(key) > 64 {
		return errors.New("a secret is 24 to 64 bytes in base64")
	}
	id, stamp := h.Header.Get("Webhook-Id"), h.Header.Get("Webhook-Timestamp")
	if id == "" || strings.Contains(id, ".") {
		return errors.New("the id is missing, or has a full stop")
	}
	if sent, err := strconv.ParseInt(stamp, 10, 64); err != nil || h.At.Sub(time.Unix(sent, 0)).Abs() > 5*time.Minute {
		return errors.New("the timestamp is not that of this attempt")
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + stamp + "." + h.Body))
	if !slices.Contains(strings.Fields(h.Header.Get("Webhook-Signature")), "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil))) {
		return errors.New("no signature matches")
	}
	return nil
}
