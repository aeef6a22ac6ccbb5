package channel

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel/courier"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

func mayManage(caller *auth.Caller) error { return caller.Require(api.ScopeAdmin, "manage channels") }

func (s *Service) all() (lines []*line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.lines)) {
		lines = append(lines, s.lines[name])
	}
	return lines
}

func (s *Service) named(name string) *line {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lines[key(name)]
}

// put makes l the line of a name. With nil, there is none.
func (s *Service) put(name string, l *line) {
	s.mu.Lock()
	old := s.lines[key(name)]
	if s.lines[key(name)] = l; l == nil {
		delete(s.lines, key(name))
	}
	s.mu.Unlock()
	if old != nil {
		old.halt()
	}
	if l != nil {
		l.start()
	}
	s.opts.Events.Changed(api.TopicChannels)
}

func (s *Service) find(caller *auth.Caller, name string) (*line, error) {
	if err := mayManage(caller); err != nil {
		return nil, err
	}
	if l := s.named(name); l != nil {
		return l, nil
	}
	var names []string
	for _, l := range s.all() {
		names = append(names, l.Name)
	}
	return nil, api.Errorf(api.CodeNotFound, "there is no channel named %.40q%s; `sf channel ls` lists them", name, suggest.Hint(name, names))
}

// List returns the channels by name.
func (s *Service) List(ctx context.Context, caller *auth.Caller) (api.ChannelList, error) {
	list := api.ChannelList{Channels: []api.Channel{}}
	if err := mayManage(caller); err != nil {
		return list, err
	}
	for _, l := range s.all() {
		channel, err := l.describe(ctx)
		if err != nil {
			return list, err
		}
		list.Channels = append(list.Channels, channel)
	}
	return list, nil
}

// Add makes a channel, if its platform takes the credentials.
func (s *Service) Add(ctx context.Context, caller *auth.Caller, req api.ChannelRequest) (made api.NewChannel, err error) {
	if err := mayManage(caller); err != nil {
		return made, err
	}
	r, credentials, err := parse(req)
	if err != nil {
		return made, err
	}
	r.Owner, r.Changed = caller.Name(), store.Now()
	l := s.newLine(r, credentials)
	if l.broken != nil {
		return made, l.broken
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	if old := s.named(r.Name); old != nil {
		return made, api.Errorf(api.CodeConflict, "there is a channel named %s already; choose another name, or remove it with `sf channel rm %[1]s`", old.Name)
	}
	if len(s.all()) >= api.MaxChannels {
		return made, api.Errorf(api.CodeTooLarge, "a farm has %d channels at most; remove one with `sf channel rm NAME`", api.MaxChannels)
	}
	if err := s.checkBot(l); err != nil {
		return made, err
	}
	if err := l.withChat(ctx, courier.Chat.Open); err != nil {
		return made, api.Errorf(api.CodeCommandFailed, "the channel was not added: %s", l.explain(err))
	}
	sealed, _ := json.Marshal(credentials) // it has only strings
	if err = s.opts.Vault.SetChannel(key(r.Name), string(sealed)); err == nil {
		err = store.Exec(ctx, s.opts.DB, `INSERT INTO channels (name, record) VALUES (?, ?)`, r.Name, store.JSON{V: r})
	}
	if err != nil {
		s.forget(ctx, l)
		return made, err
	}
	s.put(r.Name, l)
	if r.Kind == api.ChannelWebhook {
		made.Secret = credentials.Secret
	}
	made.Channel, err = l.describe(context.WithoutCancel(ctx))
	return made, err
}

// checkBot refuses a bot that takes answers for another channel: the platform would hand each press to only one of them.
func (s *Service) checkBot(l *line) error {
	for _, other := range s.all() {
		if other.Name != l.Name && other.credentials.Token == l.credentials.Token && other.answers() && l.answers() {
			return api.Errorf(api.CodeConflict, "this bot takes answers for the channel %s, and can do so for only one; leave out the approvers, or use another bot", other.Name)
		}
	}
	return nil
}

// Change changes a channel, which from then on is the caller's.
func (s *Service) Change(ctx context.Context, caller *auth.Caller, name string, patch api.ChannelPatchRequest) (api.Channel, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	old, err := s.find(caller, name)
	if err != nil {
		return api.Channel{}, err
	}
	// From the vault again, which may have been mended since the daemon started.
	if old = s.load(old.record); old.broken != nil {
		return api.Channel{}, api.Errorf(api.CodeUnavailable, "the channel %s cannot be changed: %v", old.Name, old.broken)
	}
	r := old.record
	if err := r.change(patch, old.credentials); err != nil {
		return api.Channel{}, err
	}
	r.Owner, r.Changed = caller.Name(), store.Now()
	l := s.newLine(r, old.credentials)
	if err := s.checkBot(l); err != nil {
		return api.Channel{}, err
	}
	if err := store.Exec(ctx, s.opts.DB, `UPDATE channels SET record = ? WHERE name = ?`, store.JSON{V: r}, r.Name); err != nil {
		return api.Channel{}, err
	}
	s.put(r.Name, l)
	return l.describe(ctx)
}

// Remove deletes a channel, with its credentials and what it had yet to send.
func (s *Service) Remove(ctx context.Context, caller *auth.Caller, name string) (api.Channel, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	l, err := s.find(caller, name)
	if err != nil {
		return api.Channel{}, err
	}
	gone, err := l.describe(ctx)
	if err == nil {
		err = store.Exec(ctx, s.opts.DB, `DELETE FROM channels WHERE name = ?`, l.Name)
	}
	if err != nil {
		return api.Channel{}, err
	}
	s.put(l.Name, nil)
	s.forget(ctx, l)
	return gone, nil
}

// forget undoes what the platform and the vault have of a channel that the database does not.
func (s *Service) forget(ctx context.Context, l *line) {
	if err := l.withChat(context.WithoutCancel(ctx), courier.Chat.Close); err != nil {
		s.opts.Log.Warn("the platform may still post to a channel that is gone", "channel", l.Name, "error", l.explain(err))
	}
	if err := s.opts.Vault.RemoveChannel(key(l.Name)); err != nil {
		s.opts.Log.Warn("the vault still has the credentials of a channel that is gone", "channel", l.Name, "error", err)
	}
}

// Test sends one message now, and says why if that fails.
func (s *Service) Test(ctx context.Context, caller *auth.Caller, name string) (api.Delivery, error) {
	l, err := s.find(caller, name)
	if err != nil {
		return api.Delivery{}, err
	}
	if l.broken != nil {
		return api.Delivery{}, api.Errorf(api.CodeUnavailable, "the channel %s cannot send: %v", l.Name, l.broken)
	}
	d := l.newDelivery(s.stamp(news{kind: api.NoticeTest, subject: "test", data: api.NoticeData{Summary: "the channel " + l.Name + " works"}}))
	_, failed := l.send(ctx, d)
	if d.state, d.attempts = api.DeliverySent, 1; failed != nil {
		d.state, d.err = api.DeliveryFailed, l.explain(failed)
		failed = api.Errorf(api.CodeCommandFailed, "the channel %s did not take the message: %s", l.Name, d.err)
	}
	return d.view(), errors.Join(failed, l.insert(d))
}
