package gate

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	// keepCards is how many requests the history holds.
	keepCards    = 2000
	defaultLimit = 100
)

// row returns the number in an id such as a7, or 0, which no request has.
func row(id string) int64 {
	n, err := strconv.ParseInt(strings.TrimPrefix(id, "a"), 10, 64)
	if err != nil || idOf(n) != id {
		return 0
	}
	return n
}

func idOf(row int64) string { return "a" + strconv.FormatInt(row, 10) }

func (g *Gate) link(id string) string { return g.opts.URL + "/#/approvals/" + id }

// insert stores a new card, and gives it its id.
func (g *Gate) insert(card *api.Approval) error {
	return store.Tx(g.life, g.opts.DB, func(tx *sql.Tx) error {
		var n int64
		err := tx.QueryRow(`INSERT INTO approvals (token, created, state, ended, card) VALUES (?, ?, ?, 0, ?) RETURNING id`,
			card.Token, store.Time{V: &card.Created}, card.State, store.JSON{V: card}).Scan(&n)
		if err != nil {
			return err
		}
		card.ID, card.Link = idOf(n), g.link(idOf(n))
		_, err = tx.Exec(`DELETE FROM approvals WHERE ended AND id <= ?`, n-keepCards)
		return err
	})
}

func (g *Gate) update(card *api.Approval) error {
	ended := card.State != api.ApprovalPending && (card.Outcome == nil || card.Outcome.State != api.CallRunning)
	return store.Exec(context.Background(), g.opts.DB, `UPDATE approvals SET state = ?, ended = ?, card = ? WHERE id = ?`, card.State, ended, store.JSON{V: card}, row(card.ID))
}

// publish stores a change that stands whether or not the disk takes it, and announces it.
func (g *Gate) publish(card *api.Approval) {
	if err := g.update(card); err != nil {
		g.opts.Log.Error("cannot store what became of a request for approval", "approval", card.ID, "error", err)
	}
	g.opts.Events.Changed(api.TopicApprovals)
}

func (g *Gate) load(ctx context.Context, where string, args ...any) ([]api.Approval, error) {
	cards := []api.Approval{}
	err := store.Each(ctx, g.opts.DB, func(rows *sql.Rows) error {
		var n int64
		var card api.Approval
		err := rows.Scan(&n, store.JSON{V: &card})
		card.ID = idOf(n)
		cards = append(cards, card)
		return err
	}, `SELECT id, card FROM approvals WHERE `+where, args...)
	return cards, err
}

// closeLeftovers ends what a daemon that was killed left open.
func (g *Gate) closeLeftovers(ctx context.Context) error {
	cards, err := g.load(ctx, `NOT ended`)
	for _, card := range cards {
		if card.State == api.ApprovalPending {
			card.State, card.Answered, card.Reason = api.ApprovalExpired, store.Now(), "the daemon stopped"
			g.journal(&card)
		} else {
			card.Outcome.State, card.Outcome.Text = api.CallFailed, "The daemon stopped before this had finished; it may or may not have taken effect."
		}
		err = cmp.Or(err, g.update(&card))
	}
	if err != nil {
		return fmt.Errorf("closing old requests for approval: %w", err)
	}
	return nil
}

// journal adds an answer to the log of approvals, without the summary and the arguments, and tells the channels.
func (g *Gate) journal(card *api.Approval) {
	g.tell(card)
	androids := []int{}
	for _, android := range card.Androids {
		androids = append(androids, android.ID)
	}
	line := tool.Encode(struct {
		Time          time.Time         `json:"time"`
		ID            string            `json:"id"`
		State         api.ApprovalState `json:"state"`
		Tool          string            `json:"tool"`
		Androids      []int             `json:"androids"`
		Token         string            `json:"token"`
		Caller        string            `json:"caller,omitempty"`
		By            string            `json:"answered_by,omitempty"`
		ThroughClient bool              `json:"through_client,omitempty"`
		Remembered    bool              `json:"remembered,omitempty"`
		Granted       *api.InputGrant   `json:"granted,omitempty"`
	}{card.Answered, card.ID, card.State, card.Tool, androids, card.Token, card.Caller, card.AnsweredBy, card.ThroughClient, card.Remembered, card.Granted})
	if _, err := g.opts.Journal.Write(append(line, '\n')); err != nil {
		g.opts.Log.Error("cannot write to the log of approvals", "error", err)
	}
}

// seenBy is the condition for the requests that a caller may see: an admin all, and any other its own.
func seenBy(caller *auth.Caller) (where string, args []any) {
	return `(? OR token = ? AND created >= ?)`, []any{caller.Has(api.ScopeAdmin), caller.Name(), caller.Since().UnixMilli()}
}

// view returns a card as a caller is shown it. An agent that could read the advisor's notes could tune its requests to them.
func (g *Gate) view(caller *auth.Caller, card api.Approval) api.Approval {
	if card.Link = g.link(card.ID); !caller.Has(api.ScopeAdmin) {
		card.Advice = nil
	}
	if previews, ok := g.previews.Load(card.ID); ok && card.Steps == nil {
		card.Preview = previews.([]string)[0]
	} else if ok {
		card.Steps = slices.Clone(card.Steps)
		for i, preview := range previews.([]string) {
			card.Steps[i].Preview = preview
		}
	}
	return card
}

// Approval returns one request.
func (g *Gate) Approval(ctx context.Context, caller *auth.Caller, id string) (api.Approval, error) {
	if err := caller.Err(); err != nil {
		return api.Approval{}, err
	}
	where, args := seenBy(caller)
	cards, err := g.load(ctx, where+` AND id = ?`, append(args, row(id))...)
	if err != nil {
		return api.Approval{}, err
	}
	if len(cards) == 0 {
		return api.Approval{}, api.Errorf(api.CodeNotFound, "there is no request %.40q; `sf approvals ls` lists them", id)
	}
	return g.view(caller, cards[0]), nil
}

// Approvals lists requests, newest first: those in a state unless that is "", and at most limit, or 100 if that is 0.
func (g *Gate) Approvals(ctx context.Context, caller *auth.Caller, state api.ApprovalState, limit int) (list api.ApprovalList, err error) {
	if err := caller.Err(); err != nil {
		return list, err
	}
	where, args := seenBy(caller)
	if list.Approvals, err = g.load(ctx, where+` AND ? IN ('', state) ORDER BY id DESC LIMIT ?`, append(args, state, cmp.Or(limit, defaultLimit))...); err != nil {
		return list, err
	}
	for i, card := range list.Approvals {
		list.Approvals[i] = g.view(caller, card)
	}
	err = g.opts.DB.QueryRowContext(ctx, `SELECT count(*) FROM approvals WHERE `+where+` AND state = ?`, append(args, api.ApprovalPending)...).Scan(&list.Pending)
	return list, err
}
