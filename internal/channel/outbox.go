package channel

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	// maxWaiting is how many notices wait for one channel, and keepEnded how many others it remembers.
	maxWaiting = 1000
	keepEnded  = 1000
	// listed is how many deliveries are shown if no number is asked for.
	listed = 50
)

// A delivery is a row of the outbox.
type delivery struct {
	id, subject  string
	notice       api.Notice
	state        api.DeliveryState
	attempts     int
	due          time.Time
	err, message string
}

func (d *delivery) view() api.Delivery {
	v := api.Delivery{ID: d.id, Type: d.notice.Type, Summary: d.notice.Data.Summary, Created: d.notice.Timestamp, State: d.state, Attempts: d.attempts, Error: d.err}
	if d.state == api.DeliveryWaiting {
		v.Due = d.due
	}
	return v
}

func (l *line) newDelivery(n news) *delivery {
	n.data.Link = cmp.Or(l.FarmURL, l.service.opts.URL) + "/#/" + n.page
	if n.data.Approval != nil {
		card := *n.data.Approval
		card.Link, n.data.Approval = n.data.Link, &card
	}
	return &delivery{id: "msg_" + rand.Text(), subject: n.subject, notice: api.Notice{Type: n.kind, Timestamp: n.at, Data: n.data}, state: api.DeliveryWaiting, due: n.at}
}

// insert stores a delivery, and makes room for it.
func (l *line) insert(d *delivery) error {
	defer l.service.opts.Events.Changed(api.TopicChannels)
	return store.Tx(context.Background(), l.service.opts.DB, func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO deliveries (id, channel, subject, notice, state, attempts, due, error) SELECT ?, name, ?, ?, ?, ?, ?, ? FROM channels WHERE name = ?`,
			d.id, d.subject, store.JSON{V: d.notice}, d.state, d.attempts, store.Time{V: &d.due}, d.err, l.Name)
		if err != nil {
			return err
		}
		_, err = tx.Exec(`UPDATE deliveries SET state = 'failed', error = ? WHERE n IN (SELECT n FROM deliveries WHERE channel = ? AND state = 'waiting' ORDER BY n DESC LIMIT -1 OFFSET ?)`,
			fmt.Sprintf("it was given up for %d newer notices", maxWaiting), l.Name, maxWaiting)
		if err != nil {
			return err
		}
		_, err = tx.Exec(`DELETE FROM deliveries WHERE n IN (SELECT n FROM deliveries WHERE channel = ? AND state != 'waiting' ORDER BY n DESC LIMIT -1 OFFSET ?)`, l.Name, keepEnded)
		return err
	})
}

func (l *line) update(d *delivery) error {
	defer l.service.opts.Events.Changed(api.TopicChannels)
	return store.Tx(context.Background(), l.service.opts.DB, func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE deliveries SET state = ?, attempts = ?, due = ?, error = ?, message = ? WHERE id = ?`, d.state, d.attempts, store.Time{V: &d.due}, d.err, d.message, d.id)
		return err
	})
}

// read returns the line's deliveries that meet a condition, in which they are called d.
func (l *line) read(ctx context.Context, where string, args ...any) (list []*delivery, err error) {
	err = store.Each(ctx, l.service.opts.DB, func(rows *sql.Rows) error {
		d := new(delivery)
		list = append(list, d)
		return rows.Scan(&d.id, &d.subject, store.JSON{V: &d.notice}, &d.state, &d.attempts, store.Time{V: &d.due}, &d.err, &d.message)
	}, `SELECT id, subject, notice, state, attempts, due, error, message FROM deliveries d WHERE channel = ? AND `+where, append([]any{l.Name}, args...)...)
	return list, err
}

// next returns the delivery to try now or, if there is none, when there will be.
// Each waits for the earlier ones of its subject, and one that was tried less often goes first,
// so that what a receiver chokes on holds nothing else up. An idle chat only closes its cards.
func (l *line) next(ctx context.Context, idle bool) (_ *delivery, due time.Time, _ error) {
	now := time.Now()
	list, err := l.read(ctx, `state = 'waiting' AND (? OR ? AND notice ->> 'type' = ?)
		AND NOT EXISTS (SELECT 1 FROM deliveries e WHERE e.channel = d.channel AND e.state = 'waiting' AND e.subject = d.subject AND e.n < d.n)
		ORDER BY max(due, ?), attempts, n LIMIT 1`, !idle, l.Kind != api.ChannelWebhook, api.NoticeApprovalEnded, now.UnixMilli())
	switch {
	case err != nil || len(list) == 0:
		return nil, due, err
	case list[0].due.After(now):
		return nil, list[0].due, nil
	}
	return list[0], due, nil
}

// posted returns the platform's name for the message that was first sent on a subject, or "".
func (l *line) posted(ctx context.Context, subject string) (string, error) {
	list, err := l.read(ctx, `state = 'sent' AND subject = ? ORDER BY n LIMIT 1`, subject)
	if err != nil || len(list) == 0 {
		return "", err
	}
	return list[0].message, nil
}

// standing returns how many deliveries wait, and the error of the newest that was tried.
func (l *line) standing(ctx context.Context) (waiting int, problem string, err error) {
	db := l.service.opts.DB
	if err := db.QueryRowContext(ctx, `SELECT count(*) FROM deliveries WHERE channel = ? AND state = 'waiting'`, l.Name).Scan(&waiting); err != nil {
		return 0, "", err
	}
	err = db.QueryRowContext(ctx, `SELECT error FROM deliveries WHERE channel = ? AND attempts > 0 AND state != 'skipped' ORDER BY n DESC LIMIT 1`, l.Name).Scan(&problem)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return waiting, problem, err
}

// Deliveries lists what a channel has sent or is to send, newest first.
func (s *Service) Deliveries(ctx context.Context, caller *auth.Caller, name string, limit int) (api.DeliveryList, error) {
	list := api.DeliveryList{Deliveries: []api.Delivery{}}
	l, err := s.find(caller, name)
	if err != nil {
		return list, err
	}
	rows, err := l.read(ctx, `1 ORDER BY n DESC LIMIT ?`, cmp.Or(limit, listed))
	for _, d := range rows {
		list.Deliveries = append(list.Deliveries, d.view())
	}
	return list, err
}
