package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

const (
	maxPools = 200
	// maxPoolLines counts the issued lines too, which each keep a row.
	maxPoolLines = 1_000_000
)

// Pools lists the pools.
func (s *Service) Pools(ctx context.Context, caller *auth.Caller) (api.PoolList, error) {
	if err := caller.Require(api.ScopeOperate, "read pools"); err != nil {
		return api.PoolList{}, err
	}
	pools, err := s.pools(ctx, "")
	return api.PoolList{Pools: pools}, err
}

// Pool counts the lines of one pool.
func (s *Service) Pool(ctx context.Context, caller *auth.Caller, name string) (api.Pool, error) {
	if err := caller.Require(api.ScopeOperate, "read pools"); err != nil {
		return api.Pool{}, err
	}
	pools, err := s.pools(ctx, name)
	if err != nil || len(pools) == 0 {
		return api.Pool{}, cmp.Or(err, s.noPool(ctx, name))
	}
	return pools[0], nil
}

// AddLines puts lines at the end of a pool, but for those that it holds or has
// issued. It adds all of them or none.
func (s *Service) AddLines(ctx context.Context, caller *auth.Caller, name string, req api.PoolRequest) (api.PoolAddition, error) {
	if err := cmp.Or(caller.Require(api.ScopeAdmin, "fill a pool"), s.checkName("pool", name)); err != nil {
		return api.PoolAddition{}, err
	}
	if len(req.Lines) > api.MaxPoolBatch {
		return api.PoolAddition{}, api.Errorf(api.CodeTooLarge, "one request adds at most %d lines; send the rest in another", api.MaxPoolBatch)
	}
	lines, err := api.PoolLines(req.Lines)
	if err != nil {
		return api.PoolAddition{}, err
	}
	sum := api.PoolAddition{Pool: api.Pool{Name: name}}
	err = s.changeValues(ctx, func(tx *sql.Tx) error {
		if _, err := tx.Exec(`INSERT OR IGNORE INTO pools (name) VALUES (?)`, name); err != nil {
			return err
		}
		if err := insertLines(tx, &sum, lines); err != nil {
			return err
		}
		var pools int
		err := tx.QueryRow(`SELECT (SELECT count(*) FROM pools), `+poolCounts+` FROM pools WHERE name = ?`, name).Scan(&pools, &sum.Remaining, &sum.Issued)
		sum.Issued -= sum.Remaining
		switch {
		case err != nil:
			return err
		case pools > maxPools:
			return api.Errorf(api.CodeRefused, "the farm has %d pools, which is the limit; remove some", maxPools)
		case sum.Remaining+sum.Issued > maxPoolLines:
			return api.Errorf(api.CodeRefused, "a pool holds at most %d lines, those that it has issued included; use another pool", maxPoolLines)
		}
		return nil
	})
	return sum, err
}

func insertLines(tx *sql.Tx, sum *api.PoolAddition, lines []string) error {
	insert, err := tx.Prepare(`INSERT INTO pool_lines (pool, digest, line) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`)
	if err != nil {
		return err
	}
	defer insert.Close()
	lookUp, err := tx.Prepare(`SELECT line IS NULL FROM pool_lines WHERE pool = ? AND digest = ?`)
	if err != nil {
		return err
	}
	defer lookUp.Close()
	for _, line := range lines {
		digest, issued := sha256.Sum256([]byte(line)), false
		added, err := changed(insert.Exec(sum.Name, digest[:], line))
		if err == nil && added == 0 {
			err = lookUp.QueryRow(sum.Name, digest[:]).Scan(&issued)
		}
		switch {
		case err != nil:
			return err
		case added > 0:
			sum.Added++
		case issued:
			sum.Spent++
		default:
			sum.Duplicates++
		}
	}
	return nil
}

// RemovePool deletes a pool and its remaining lines. Unless told to forget
// them, a later pool of that name refuses the lines that this one issued.
func (s *Service) RemovePool(ctx context.Context, caller *auth.Caller, name string, forget bool) (api.PoolRemoval, error) {
	gone := api.PoolRemoval{Name: name}
	if err := caller.Require(api.ScopeAdmin, "remove a pool"); err != nil {
		return gone, err
	}
	var existed int
	var err error
	if gone.Removed, err = s.thin(ctx, name, `line IS NOT NULL ORDER BY id`); err == nil && forget {
		gone.Forgotten, err = s.thin(ctx, name, `line IS NULL`)
	}
	if err != nil {
		return gone, err
	}
	// With the pool go the lines that were added or issued meanwhile.
	err = s.changeValues(ctx, func(tx *sql.Tx) (err error) {
		if existed, err = changed(tx.Exec(`DELETE FROM pools WHERE name = ?`, name)); err != nil {
			return err
		}
		n, err := changed(tx.Exec(`DELETE FROM pool_lines WHERE pool = ? AND line IS NOT NULL`, name))
		if gone.Removed += n; err != nil {
			return err
		}
		if forget {
			n, err = changed(tx.Exec(`DELETE FROM pool_lines WHERE pool = ?`, name))
			gone.Forgotten += n
			return err
		}
		return tx.QueryRow(`SELECT count(*) FROM pool_lines WHERE pool = ?`, name).Scan(&gone.Remembered)
	})
	if err == nil && existed == 0 && gone.Forgotten == 0 {
		err = s.noPool(ctx, name)
	}
	return gone, err
}

// thin deletes some of a pool's lines a batch at a time: the database has one
// writer, and the rest of the farm gets its turn between two batches.
func (s *Service) thin(ctx context.Context, name, which string) (deleted int, err error) {
	query := `DELETE FROM pool_lines WHERE id IN (SELECT id FROM pool_lines WHERE pool = ? AND ` + which + ` LIMIT ?)`
	for n := api.MaxPoolBatch; n == api.MaxPoolBatch && err == nil; deleted += n {
		n, err = changed(s.opts.DB.ExecContext(context.WithoutCancel(ctx), query, name, api.MaxPoolBatch))
	}
	return deleted, err
}

// poolCounts selects, for a row of pools, how many lines remain and how many
// there are in all. Each comes from an index alone.
const poolCounts = `(SELECT count(*) FROM pool_lines WHERE pool = name AND line IS NOT NULL), (SELECT count(*) FROM pool_lines WHERE pool = name)`

// pools returns the pool of a name, or with "" all of them.
func (s *Service) pools(ctx context.Context, name string) ([]api.Pool, error) {
	pools := []api.Pool{}
	err := store.Each(ctx, s.opts.DB, func(rows *sql.Rows) error {
		var p api.Pool
		err := rows.Scan(&p.Name, &p.Remaining, &p.Issued)
		p.Issued -= p.Remaining
		pools = append(pools, p)
		return err
	}, `SELECT name, `+poolCounts+` FROM pools WHERE ? IN ('', name) ORDER BY name`, name)
	return pools, err
}

func (s *Service) noPool(ctx context.Context, name string) error {
	var names []string
	pools, _ := s.pools(ctx, "") // only for the hint
	for _, p := range pools {
		names = append(names, p.Name)
	}
	return api.Errorf(api.CodeNotFound, "there is no pool %.80q%s", name, cmp.Or(suggest.Hint(name, names), "; `sf auto values pool-add` makes one"))
}

// MarkIssued makes a pool refuse the lines with some digests, as if it had issued
// them. It leaves those that the pool knows, and returns how many were new.
func (s *Service) MarkIssued(ctx context.Context, caller *auth.Caller, name string, digests [][sha256.Size]byte) (marked int, err error) {
	if err := cmp.Or(caller.Require(api.ScopeAdmin, "fill a pool"), s.checkName("pool", name)); err != nil {
		return 0, err
	}
	err = s.changeValues(ctx, func(tx *sql.Tx) error {
		insert, err := tx.Prepare(`INSERT INTO pool_lines (pool, digest) VALUES (?, ?) ON CONFLICT DO NOTHING`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, digest := range digests {
			n, err := changed(insert.Exec(name, digest[:]))
			if marked += n; err != nil {
				return err
			}
		}
		var lines int
		if err := tx.QueryRow(`SELECT count(*) FROM pool_lines WHERE pool = ?`, name).Scan(&lines); err != nil || lines <= maxPoolLines {
			return err
		}
		return api.Errorf(api.CodeRefused, "a pool holds at most %d lines, those that it has issued included", maxPoolLines)
	})
	return marked, err
}
