package backup

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	maxRowBytes = 1 << 20
	maxObjects  = 1000
	// maxRows is the limit on a table; the lines of pools have their own.
	maxRows = 1 << 20
)

// object is a table, an index, a trigger or a view.
type object struct{ kind, sql string }

func objectsOf(ctx context.Context, db *sql.DB) (map[string]object, error) {
	objects := map[string]object{}
	return objects, store.Each(ctx, db, func(rows *sql.Rows) error {
		var name string
		var o object
		err := rows.Scan(&name, &o.kind, &o.sql)
		if _, twice := objects[name]; twice || len(objects) == maxObjects {
			return errors.New("its schema is not one of a farm")
		}
		objects[name] = o
		return err
	}, `SELECT name, type, coalesce(sql, '') FROM sqlite_schema`)
}

// copyDatabase writes the database as it is at one moment to path, with only the
// rows of keptTables.
func copyDatabase(ctx context.Context, db *sql.DB, path string) error {
	whole := path + ".whole"
	defer os.Remove(whole)
	if err := store.Exec(ctx, db, `VACUUM INTO ?`, whole); err != nil {
		return err
	}
	copied, err := store.OpenPlain(whole, false)
	if err != nil {
		return err
	}
	defer copied.Close()
	objects, err := objectsOf(ctx, copied)
	for name, o := range objects {
		if err == nil && o.kind == "table" && !slices.Contains(keptTables, name) && name != "goose_db_version" && !strings.HasPrefix(name, "sqlite_") {
			err = store.Exec(ctx, copied, `DELETE FROM "`+name+`"`)
		}
	}
	if err != nil {
		return err
	}
	// Once more, since deleted rows stay in free pages.
	return store.Exec(ctx, copied, `VACUUM INTO ?`, path)
}

// readDatabase returns a new database of today's schema with the rows of the one
// at path, which may be hostile. That is only read, and only from tables that are
// defined to the letter as ours were, so nothing of its making runs.
func readDatabase(ctx context.Context, path string, schema int64) (*sql.DB, error) {
	if schema < 1 {
		return nil, fmt.Errorf("no backup has the schema %d", schema)
	}
	theirs, err := store.OpenPlain(path, true)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	clean, err := store.OpenAt(ctx, path+".clean", schema)
	if err != nil {
		return nil, failure.Describe(err)
	}
	if err := cmp.Or(copyTables(ctx, theirs, clean), clean.Close()); err != nil {
		return nil, err
	}
	return store.Open(ctx, path+".clean")
}

func copyTables(ctx context.Context, theirs, clean *sql.DB) error {
	want, err := objectsOf(ctx, clean)
	if err != nil {
		return err
	}
	got, err := objectsOf(ctx, theirs)
	if err != nil {
		return err
	}
	return store.Tx(ctx, clean, func(tx *sql.Tx) error {
		for _, table := range keptTables {
			if _, existed := want[table]; !existed {
				continue
			}
			if got[table] != want[table] {
				return fmt.Errorf("the table %s is not as sf makes it", table)
			}
			if err := copyTable(ctx, theirs, tx, table); err != nil {
				return fmt.Errorf("the table %s: %w", table, err)
			}
		}
		return nil
	})
}

func copyTable(ctx context.Context, from *sql.DB, to *sql.Tx, table string) error {
	var columns, size, verdict string
	var count, rowCount, largest int
	err := to.QueryRow(`SELECT group_concat('"' || name || '"'), group_concat('coalesce(octet_length("' || name || '"), 0)', '+'), count(*) FROM pragma_table_info(?)`, table).
		Scan(&columns, &size, &count)
	if err != nil {
		return err
	}
	// This first: pages that refer to each other could make a small file an endless table.
	if err := from.QueryRowContext(ctx, `PRAGMA quick_check("`+table+`")`).Scan(&verdict); err != nil || verdict != "ok" {
		return cmp.Or(err, errors.New(verdict))
	}
	source := ` FROM "` + table + `" NOT INDEXED`
	if err := from.QueryRowContext(ctx, `SELECT count(*), coalesce(max(`+size+`), 0)`+source).Scan(&rowCount, &largest); err != nil {
		return err
	}
	if largest > maxRowBytes || rowCount > maxRows && table != "pool_lines" {
		return fmt.Errorf("it is past the limit of %d rows of %d MiB each", maxRows, maxRowBytes>>20)
	}
	if _, err := to.Exec(`DELETE FROM "` + table + `"`); err != nil { // what a migration put there
		return err
	}
	//nolint:sqlclosecheck // it is closed, and also used in a closure
	insert, err := to.Prepare(`INSERT INTO "` + table + `" (` + columns + `) VALUES (?` + strings.Repeat(", ?", count-1) + `)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	values, places := make([]any, count), make([]any, count)
	for i := range values {
		places[i] = &values[i]
	}
	return store.Each(ctx, from, func(rows *sql.Rows) error {
		if err := cmp.Or(context.Cause(ctx), rows.Scan(places...)); err != nil {
			return err
		}
		_, err := insert.Exec(values...)
		return err
	}, `SELECT `+columns+source)
}

func lineageOf(ctx context.Context, db *sql.DB) (lineage string, err error) {
	err = store.Each(ctx, db, func(rows *sql.Rows) error { return rows.Scan(&lineage) }, `SELECT lineage FROM backup_state LIMIT 1`)
	return lineage, err
}

// ourFault reports whether a failure to read an archive says nothing of the archive.
func ourFault(ctx context.Context, err error) bool {
	code := failure.Describe(err).Code
	return ctx.Err() != nil || code == api.CodeDiskFull || api.CodeOf(err) == api.CodeInternal
}
