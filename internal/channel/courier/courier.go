// Package courier speaks to what a channel sends to: a webhook, Slack or
// Telegram. It proves that a press of a button comes from the platform, and
// leaves it to its caller whether the person may answer.
package courier

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/superfarm/superfarm/api"
)

// maxReply is how much of a server's answer is read.
const maxReply = 4 << 20

// Credentials are the secret part of a channel. A webhook's URL may hold a key, so it is one.
type Credentials struct {
	URL      string `json:"url,omitempty"`
	Token    string `json:"token,omitempty"`
	AppToken string `json:"app_token,omitempty"`
	// Secret signs a webhook, or proves what a platform posts to the farm.
	Secret string `json:"secret,omitempty"`
}

// Route says where a courier goes.
type Route struct {
	Kind api.ChannelKind
	Credentials
	Chat string
	// APIURL is "" for the platform's own.
	APIURL string
	// Receiver is the URL at which the platform is to post answers, if the farm has to tell it.
	Receiver string
	// Answers says that the channel takes answers, one way or the other.
	Answers bool
}

// Message is a notice, ready to be sent.
type Message struct {
	ID     string
	Notice api.Notice
	// Title is in the farm's words. Body quotes others, and must stay text.
	Title, Body string
	Buttons     []Button
	// Replaces, if not "", is what Send returned for the message that this one takes the place of.
	Replaces string
}

// Button is a choice under a message. A press brings its Value back.
type Button struct {
	Label, Value string
	Danger       bool
}

// Press is somebody's press of a button, as the platform vouches for it.
type Press struct {
	// ID is the same if the press is delivered twice.
	ID, Sender, Value string
	// Tell shows a line to the sender alone.
	Tell func(ctx context.Context, text string) error
}

// Courier sends messages.
type Courier interface {
	// Send returns the platform's name for the message. Its error is a *RefusalError if another attempt is pointless.
	Send(ctx context.Context, m Message) (posted string, err error)
}

// Chat is a Courier whose messages people can answer.
type Chat interface {
	Courier
	// Open tries the credentials, and sets up at the platform what Close undoes.
	Open(ctx context.Context) error
	Close(ctx context.Context) error
	// Receive reads a request that was posted to the farm. What is no press gives nil.
	Receive(header http.Header, body []byte) (*Press, error)
	// Listen fetches presses until ctx ends. It tells trouble why it cannot, and nil when it can again.
	Listen(ctx context.Context, pressed func(Press), trouble func(error))
}

// RefusalError is a failure that the same message would meet again.
type RefusalError struct{ error }

// BusyError is a failure after which the server wants nothing for a while.
type BusyError struct {
	error
	For time.Duration
}

// ErrForged refuses a request that does not prove to be the platform's.
var ErrForged = api.Errorf(api.CodeBadSignature, "this request does not carry the proof of a channel's platform; check the channel's name and its signing secret")

// New returns the courier of a route. It makes no request.
func New(route Route, transport http.RoundTripper) (Courier, error) {
	web := client{&http.Client{
		Transport: transport,
		// For a listener, whose request the network may have lost.
		Timeout: pollTime + 15*time.Second,
		// A redirect would take the credentials along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	switch route.Kind {
	case api.ChannelWebhook:
		return newWebhook(route, web)
	case api.ChannelSlack:
		return newSlack(route, web), nil
	case api.ChannelTelegram:
		return newTelegram(route, web)
	}
	return nil, api.Errorf(api.CodeValidation, "kind: use webhook, slack or telegram")
}

// client bounds what it reads, and names no URL in an error, since one may hold a token.
type client struct{ http *http.Client }

func (c client) Do(req *http.Request) (*http.Response, error) {
	reply, err := c.http.Do(req)
	if e, ok := errors.AsType[*url.Error](err); ok {
		return nil, e.Err
	} else if err != nil {
		return nil, err
	}
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.LimitReader(reply.Body, maxReply), reply.Body}
	return reply, nil
}

// passing reports whether an HTTP status that is no success may be another the next time.
func passing(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests
}
