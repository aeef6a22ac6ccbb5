// Package channel tells webhooks, Slack and Telegram what happens on the farm,
// and takes answers to requests for approval from the people whom an admin named.
package channel

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel/courier"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

// maxDetail is how much of another's words, such as a server's error, is kept.
const maxDetail = 300

// Options is what a Service needs.
type Options struct {
	DB     *sql.DB
	Vault  *vault.Vault
	Events *event.Hub
	Config func() *config.Config
	Log    *slog.Logger
	// URL is the panel's, for channels that were given none.
	URL string
	// Holder returns the grant that had a name at a time.
	Holder func(name string, at time.Time) *auth.Caller
	// Transport is nil for the network.
	Transport http.RoundTripper
}

// Gate is where requests for approval are answered.
type Gate interface {
	Approval(ctx context.Context, caller *auth.Caller, id string) (api.Approval, error)
	Approve(ctx context.Context, caller *auth.Caller, id string, req api.ApproveRequest) (api.Approval, error)
	Deny(ctx context.Context, caller *auth.Caller, id, reason string) (api.Approval, error)
}

// Sources are the parts of the farm that are built after the Service, since they post to it.
type Sources struct {
	Gate     Gate
	Androids func() ([]api.Instance, error)
	// Tasks lists those that are active.
	Tasks func(context.Context) ([]api.Task, error)
	Audit func(*auth.Caller, api.AuditEntry)
}

// record is what the database keeps of a channel.
type record struct {
	Name      string          `json:"name"`
	Kind      api.ChannelKind `json:"kind"`
	Target    string          `json:"target"`
	Events    []string        `json:"events"`
	Approvers []string        `json:"approvers"`
	FarmURL   string          `json:"farm_url,omitempty"`
	APIURL    string          `json:"api_url,omitempty"`
	// Inbound says that the platform posts answers to the farm.
	Inbound bool      `json:"inbound,omitempty"`
	Paused  bool      `json:"paused,omitempty"`
	Owner   string    `json:"owner"`
	Changed time.Time `json:"changed"`
}

func (r *record) receiver() string {
	if !r.Inbound {
		return ""
	}
	return "/api/channels/" + r.Name + "/receive"
}

func (r *record) answers() bool { return r.Inbound || len(r.Approvers) > 0 }

// Service is the farm's channels.
type Service struct {
	opts    Options
	sources Sources
	life    context.Context
	stop    func()

	// changing is held while a channel is made, changed or removed, which may wait for its platform.
	changing sync.Mutex

	mu    sync.Mutex
	lines map[string]*line // by name, in lower case
	seen  map[string]time.Time
}

// Open loads the channels. Notices are stored from now on, and sent after Start.
func Open(ctx context.Context, opts Options) (*Service, error) {
	if opts.Transport == nil {
		opts.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableKeepAlives: true}
	}
	s := &Service{opts: opts, lines: map[string]*line{}, seen: map[string]time.Time{}}
	err := store.Each(ctx, opts.DB, func(rows *sql.Rows) error {
		var r record
		if err := rows.Scan(store.JSON{V: &r}); err != nil {
			return err
		}
		s.lines[key(r.Name)] = s.load(r)
		return nil
	}, `SELECT record FROM channels`)
	if err != nil {
		return nil, fmt.Errorf("reading the channels: %w", err)
	}
	return s, nil
}

// load joins a record with its credentials. A channel without them is kept, and says why it does not work.
func (s *Service) load(r record) *line {
	var credentials courier.Credentials
	text, err := s.opts.Vault.Channel(key(r.Name))
	if err == nil {
		err = json.Unmarshal([]byte(text), &credentials)
	}
	l := s.newLine(r, credentials)
	if err != nil {
		l.courier, l.broken = nil, fmt.Errorf("%w; remove the channel, and add it again", err)
	}
	return l
}

// Start sends and listens until Close.
func (s *Service) Start(ctx context.Context, sources Sources) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watching sync.WaitGroup
	s.sources, s.life, s.stop = sources, life, func() { cancel(); watching.Wait() }
	changes := s.opts.Events.Subscribe()
	watching.Go(func() { s.watch(life, changes) })
	for _, l := range s.all() {
		l.start()
	}
}

// Close stops what Start began. What is posted later is sent by the next daemon.
func (s *Service) Close() {
	s.stop()
	s.changing.Lock()
	defer s.changing.Unlock()
	for _, l := range s.all() {
		l.halt()
	}
}

// quote makes another's words fit to keep and to send.
func (s *Service) quote(text string) string {
	return excerpt.Cut(auth.Redact(s.opts.Vault.Masker().Text(strings.ToValidUTF8(text, "\uFFFD"))), maxDetail)
}
