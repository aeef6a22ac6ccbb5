package courier

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	signing "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/superfarm/superfarm/internal/platform/version"
)

// NewWebhookSecret returns a key in the form of the Standard Webhooks specification.
func NewWebhookSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

type webhook struct {
	url    string
	signer *signing.Webhook
	web    client
}

func newWebhook(route Route, web client) (Courier, error) {
	signer, err := signing.NewWebhook(route.Secret)
	return webhook{route.URL, signer, web}, err
}

func (w webhook) Send(ctx context.Context, m Message) (string, error) {
	body, err := json.Marshal(m.Notice)
	if err != nil {
		return "", &RefusalError{err}
	}
	now := time.Now()
	signature, err := w.signer.Sign(m.ID, now, body)
	if err != nil {
		return "", &RefusalError{err}
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return "", &RefusalError{err}
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "superfarm/"+version.Version)
	req.Header.Set(signing.HeaderWebhookID, m.ID)
	req.Header.Set(signing.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(signing.HeaderWebhookSignature, signature)
	reply, err := w.web.Do(req)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()

	status := reply.StatusCode
	err = fmt.Errorf("the receiver answered %d %s", status, http.StatusText(status))
	switch {
	case status/100 == 2:
		return "", nil
	case status/100 == 3:
		return "", &RefusalError{fmt.Errorf("%w, and redirects are not followed; add the channel again with the final URL", err)}
	case !passing(status):
		return "", &RefusalError{err}
	}
	if wait := retryAfter(reply.Header.Get("Retry-After")); wait > 0 {
		return "", &BusyError{err, wait}
	}
	return "", err
}

// retryAfter reads seconds or a date. What is neither gives 0.
func retryAfter(text string) time.Duration {
	if seconds, err := strconv.ParseInt(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(text); err == nil {
		return time.Until(at)
	}
	return 0
}
