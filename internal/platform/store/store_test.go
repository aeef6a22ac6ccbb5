package store_test

import (
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
)

const addAnswer = `INSERT INTO idempotency VALUES ('c', ?, '', 0, ?, 0)`

func count(t *testing.T, db *sql.DB) (n int) {
	t.Helper()
	if err := db.QueryRow(`SELECT count(*) FROM idempotency`).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestReopensAtAnAwkwardPath(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?mode=memory#%41 é")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "farm.db")
	for round, key := range []string{"a", "b"} {
		db, err := store.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		if err := store.Exec(t.Context(), db, addAnswer, key, []byte("x")); err != nil {
			t.Fatal(err)
		}
		if got := count(t, db); got != round+1 {
			t.Errorf("%d rows, want %d", got, round+1)
		}
		db.Close()
	}
	if info, err := os.Stat(path); err != nil || info.Size() == 0 || info.Mode().Perm() != 0o600 {
		t.Errorf("the database is %v, %v", info, err)
	}
}

func TestRefusesWhatItCannotRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "farm.db")
	db, err := store.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	if err := store.Exec(t.Context(), db, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`); err != nil {
		t.Fatal(err)
	}
	db.Close()
	if _, err := store.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "a newer sf") {
		t.Errorf("a newer database: %v", err)
	}

	junk := strings.Repeat("not a database ", 100)
	if err := os.WriteFile(path, []byte(junk), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("a damaged database: %v", err)
	}
	if left, _ := os.ReadFile(path); string(left) != junk {
		t.Error("the damaged file was changed")
	}
}

func TestTxIsWholeOrNothing(t *testing.T) {
	db := storetest.Open(t)
	refused := errors.New("refused")
	err := store.Tx(t.Context(), db, func(tx *sql.Tx) error {
		_, err := tx.Exec(addAnswer, "a", []byte("x"))
		return errors.Join(err, refused)
	})
	if !errors.Is(err, refused) || count(t, db) != 0 {
		t.Errorf("got %v and %d rows", err, count(t, db))
	}
}

func TestAFullDatabaseSaysSo(t *testing.T) {
	db := storetest.Open(t)
	makeRoom := storetest.Fill(t, db)
	write := func() error { return store.Exec(t.Context(), db, addAnswer, "a", make([]byte, 1<<16)) }
	if err := write(); err == nil || failure.Describe(err).Code != api.CodeDiskFull {
		t.Errorf("while full: %v", err)
	}
	makeRoom()
	if err := write(); err != nil {
		t.Errorf("with room: %v", err)
	}
}

func TestAReaderDoesNotWaitForACommitAndCannotWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "farm.db")
	db, err := store.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	reader, err := store.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	during := -1
	err = store.Tx(t.Context(), db, func(tx *sql.Tx) error {
		_, err := tx.Exec(addAnswer, "a", []byte{})
		during = count(t, reader)
		return err
	})
	if after := count(t, reader); err != nil || during != 0 || after != 1 {
		t.Errorf("it saw %d rows during the write and %d after it (%v)", during, after, err)
	}
	if _, err := reader.Exec(addAnswer, "b", []byte{}); err == nil || !strings.Contains(err.Error(), "readonly") {
		t.Errorf("a write: %v", err)
	}
}
