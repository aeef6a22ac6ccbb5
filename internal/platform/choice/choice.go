// Package choice keeps what the farm chose for each Android, such as its VPN
// profile, from one start to the next. A choice goes with its Android.
package choice

import (
	"context"
	"database/sql"
	"sync"

	"github.com/superfarm/superfarm/internal/platform/store"
)

// Book holds the choices of one kind.
type Book struct {
	db   *sql.DB
	kind string
	mu   sync.Mutex
}

// NewBook returns the book of a kind. A daemon has one for each.
func NewBook(db *sql.DB, kind string) *Book { return &Book{db: db, kind: kind} }

// Choose stores what pick returns for an Android; "" is no choice. Pick sees its
// previous choice and how many other Androids have each, and runs for one
// Android at a time.
func (b *Book) Choose(ctx context.Context, android int, pick func(previous string, taken map[string]int) (string, error)) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	previous, taken := "", map[string]int{}
	err := store.Each(ctx, b.db, func(rows *sql.Rows) error {
		var id int
		var value string
		err := rows.Scan(&id, &value)
		if id == android {
			previous = value
		} else {
			taken[value]++
		}
		return err
	}, `SELECT android, value FROM choices WHERE kind = ?`, b.kind)
	if err != nil {
		return "", err
	}
	switch chosen, err := pick(previous, taken); {
	case err != nil || chosen == previous:
		return chosen, err
	case chosen == "":
		return "", store.Exec(ctx, b.db, `DELETE FROM choices WHERE android = ? AND kind = ?`, android, b.kind)
	default:
		return chosen, store.Exec(ctx, b.db, `INSERT OR REPLACE INTO choices (android, kind, value) VALUES (?, ?, ?)`, android, b.kind, chosen)
	}
}

// Get returns an Android's choice, or "".
func (b *Book) Get(ctx context.Context, android int) (value string, err error) {
	err = store.Each(ctx, b.db, func(rows *sql.Rows) error { return rows.Scan(&value) }, `SELECT value FROM choices WHERE android = ? AND kind = ?`, android, b.kind)
	return value, err
}

// Set stores an Android's choice.
func (b *Book) Set(ctx context.Context, android int, value string) error {
	if old, err := b.Get(ctx, android); err != nil || old == value {
		return err
	}
	_, err := b.Choose(ctx, android, func(string, map[string]int) (string, error) { return value, nil })
	return err
}

// Any returns the choice of some Android, or "" if none has one.
func (b *Book) Any(ctx context.Context) (value string, err error) {
	err = store.Each(ctx, b.db, func(rows *sql.Rows) error { return rows.Scan(&value) }, `SELECT value FROM choices WHERE kind = ? LIMIT 1`, b.kind)
	return value, err
}
