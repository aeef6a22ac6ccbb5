// Package storetest gives tests a real database.
package storetest

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/store"
)

// Open returns a new, migrated database that lasts as long as the test.
func Open(t testing.TB) *sql.DB {
	t.Helper()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "farm.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// Fill makes the database refuse to grow, as SQLite does on a full disk, until
// the returned function is called.
func Fill(t testing.TB, db *sql.DB) (makeRoom func()) {
	t.Helper()
	limit := func(pages int) {
		if _, err := db.Exec(fmt.Sprintf(`PRAGMA max_page_count = %d`, pages)); err != nil {
			t.Fatal(err)
		}
	}
	limit(1) // SQLite raises this to the present size
	return func() { limit(1 << 30) }
}
