// Package store opens the farm's SQLite database and keeps its schema current.
// Each package that owns a table writes its own queries.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// Open opens or creates the database at path and migrates it. It refuses one
// that a newer release has migrated.
func Open(ctx context.Context, path string) (*sql.DB, error) { return OpenAt(ctx, path, Schema()) }

// Schema returns the number of the newest migration.
func Schema() int64 {
	files, _ := migrations.ReadDir("migrations") // they are embedded
	n, _ := goose.NumericComponent(files[len(files)-1].Name())
	return n
}

// OpenAt is Open that migrates no further than to a schema.
func OpenAt(ctx context.Context, path string, schema int64) (*sql.DB, error) {
	// SQLite would make the file readable by all, and copies its mode to the log.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	f.Close()

	// synchronous=FULL: what was acknowledged, a revoked token above all,
	// survives a power cut too.
	db, err := connect(path, url.Values{"_pragma": {
		"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)", "journal_size_limit(8388608)",
	}})
	if err != nil {
		return nil, err
	}
	// SQLite has one writer anyway, and the hot reads are served from memory.
	db.SetMaxOpenConns(1)
	if err := migrate(ctx, db, schema); err != nil {
		db.Close()
		return nil, fmt.Errorf("cannot open the database %s: %w", path, err)
	}
	return db, nil
}

// OpenReader opens a farm's database again, for reads that are long or must be
// quick: they neither wait for a commit nor hold one up. Close it before the one that Open gave.
func OpenReader(path string) (*sql.DB, error) {
	db, err := connect(path, url.Values{"_pragma": {"busy_timeout(5000)", "query_only(ON)"}})
	if err == nil {
		db.SetMaxOpenConns(readers)
		db.SetMaxIdleConns(readers)
	}
	return db, err
}

// readers is how many of those reads run at once.
const readers = 4

func connect(path string, query url.Values) (*sql.DB, error) {
	dsn := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(path), RawQuery: query.Encode()}
	return sql.Open("sqlite", dsn.String())
}

// OpenPlain opens a database that is no farm's own, with no log and no migration.
// It runs no function that the file's schema names.
func OpenPlain(path string, readOnly bool) (*sql.DB, error) {
	query := url.Values{"_pragma": {"trusted_schema(OFF)", "cell_size_check(ON)", "journal_mode(OFF)"}}
	if readOnly {
		query["mode"], query["immutable"] = []string{"ro"}, []string{"1"}
	}
	return connect(path, query)
}

func migrate(ctx context.Context, db *sql.DB, schema int64) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("a newer sf wrote it (schema %d; this one knows %d): upgrade sf", current, known)
	}
	_, err = provider.UpTo(ctx, schema)
	return err
}

// Tx runs change in a transaction. It ignores the cancellation of ctx, so that
// a caller who goes away never leaves it unclear whether a write happened.
func Tx(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		if undo := tx.Rollback(); undo != nil && !errors.Is(undo, sql.ErrTxDone) {
			return fmt.Errorf("%w (and rolling back: %w)", err, undo)
		}
		return err
	}
	return tx.Commit()
}

// Exec runs one statement as Tx would.
func Exec(ctx context.Context, db *sql.DB, query string, args ...any) error {
	_, err := db.ExecContext(context.WithoutCancel(ctx), query, args...)
	return err
}

// Each calls scan for every row of a query. The database has one connection, so
// scan must not use it.
func Each(ctx context.Context, db *sql.DB, scan func(*sql.Rows) error, query string, args ...any) error {
	rows, err := db.QueryContext(context.WithoutCancel(ctx), query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
