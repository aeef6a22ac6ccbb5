// Package integration_test tests the catalog through a whole daemon.
package integration_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/catalog"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// takerEnv makes the test binary a taker: "careful DATABASE" or "careless DATABASE".
const takerEnv = "SF_TEST_TAKER"

const takers, poolSize = 4, 2000

func TestMain(m *testing.M) {
	if how, path, ok := strings.Cut(os.Getenv(takerEnv), " "); ok {
		runTaker(how == "careful", path)
	}
	dt.Main(m)
}

func overDatabase(db *sql.DB) *catalog.Service {
	return catalog.New(catalog.Options{DB: db, Config: config.Default})
}

// fill adds the first so many lines to the pool.
func fill(ctx context.Context, db *sql.DB, count int) error {
	lines := make([]string, count)
	for i := range lines {
		lines[i] = fmt.Sprint("line-", i)
	}
	_, err := overDatabase(db).AddLines(ctx, auth.Daemon(), "codes", api.PoolRequest{Lines: lines})
	return err
}

// runTaker adds the lines again that were issued first, and prints those that it
// gets until it is killed.
func runTaker(careful bool, path string) {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	ctx := context.Background()
	db, err := store.Open(ctx, path)
	must(err)
	s := overDatabase(db)
	must(fill(ctx, db, 50))
	for android := range takers {
		go func() {
			for careful {
				line, err := s.Store(android).Take(ctx, "codes")
				if api.CodeOf(err) == api.CodeConflict {
					fmt.Println("empty")
					return
				}
				must(err)
				fmt.Println(line)
			}
			for { // the same, but for using the line before it is struck off
				must(store.Tx(ctx, db, func(tx *sql.Tx) error {
					var line string
					must(tx.QueryRow(`SELECT line FROM pool_lines WHERE line IS NOT NULL ORDER BY id`).Scan(&line))
					fmt.Println(line)
					_, err := tx.Exec(`UPDATE pool_lines SET line = NULL WHERE line = ?`, line)
					return err
				}))
			}
		}()
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // ends if the test is killed
	os.Exit(1)
}

// killTakers starts and kills takers, one after another, until a line has come
// twice. It returns the lines that came, and that one.
func killTakers(t *testing.T, how, path string, rounds int) (seen map[string]bool, twice string) {
	db := dt.Must(store.Open(t.Context(), path))(t)
	if err := errors.Join(fill(t.Context(), db, poolSize), db.Close()); err != nil {
		t.Fatal(err)
	}
	random, seen := rand.New(rand.NewPCG(1, 2)), map[string]bool{"empty": true}
	for round := 0; round < rounds && twice == ""; round++ {
		cmd := exec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), takerEnv+"="+how+" "+path), os.Stderr
		dt.Must(cmd.StdinPipe())(t)
		out := bufio.NewReader(dt.Must(cmd.StdoutPipe())(t))
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		pause := 100 * time.Millisecond // every third while it starts, or adds the lines
		if round%3 != 0 {
			dt.Must(out.Peek(1))(t)
			pause = 5 * time.Millisecond
		}
		time.Sleep(time.Duration(random.Int64N(int64(pause))))
		_ = cmd.Process.Kill()
		for line := range strings.FieldsSeq(string(dt.Must(io.ReadAll(out))(t))) {
			if seen[line] && line != "empty" {
				twice = line
			}
			seen[line] = true
		}
		_ = cmd.Wait()
	}
	delete(seen, "empty")
	return seen, twice
}

func TestNoLineIsIssuedTwiceThoughKilledAtRandom(t *testing.T) {
	t.Parallel()
	const rounds = 18
	path := filepath.Join(t.TempDir(), "farm.db")
	seen, twice := killTakers(t, "careful", path, rounds)
	if twice != "" || len(seen) < rounds/2 {
		t.Fatalf("%d lines came, and %q twice", len(seen), twice)
	}
	db := dt.Must(store.Open(t.Context(), path))(t)
	defer db.Close()
	pool := dt.Must(overDatabase(db).Pool(t.Context(), auth.Daemon(), "codes"))(t)
	// A kill can cost each taker the line that it had not printed yet.
	if lost := pool.Issued - len(seen); pool.Issued+pool.Remaining != poolSize || lost < 0 || lost > rounds*takers {
		t.Errorf("%d lines came of %+v", len(seen), pool)
	}
	t.Logf("%d kills: %d lines came, and %d were lost", rounds, len(seen), pool.Issued-len(seen))
}

func TestTheKillsCatchACarelessTaker(t *testing.T) {
	t.Parallel()
	if seen, twice := killTakers(t, "careless", filepath.Join(t.TempDir(), "farm.db"), 100); twice == "" {
		t.Errorf("none of %d lines came twice", len(seen))
	}
}
