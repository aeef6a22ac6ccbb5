package integration_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
)

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestValuesGoWithTheirAndroid(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Sims(2)
	const awkward = "Zoë '); DROP TABLE androids; --\n{x}"
	dt.Must(f.SetValue(ctx, "städte", awkward))(t)
	dt.Must(f.SetInstanceValue(ctx, 1, "user", "ada"))(t)
	dt.Must(f.SetInstanceValue(ctx, 2, "user", "bo"))(t)
	dt.Must(f.SetInstanceValue(ctx, 2, "user", ""))(t)
	dt.Must(f.Patch(ctx, 2, api.PatchRequest{Patch: map[string]any{"name": "renamed"}}))(t)
	f.Do(api.ActionDelete, "1")
	same(t, f.Sims(1), "1")
	f.Restarted()
	same(t, dt.Must(f.Values(ctx))(t), api.ValueList{
		Shared: map[string]string{"städte": awkward}, Instances: map[int]map[string]string{2: {"user": ""}}, Pools: []api.Pool{},
	})

	dt.Refused(f.RemoveInstanceValue(ctx, 2, "usr"))(t, api.CodeNotFound, `did you mean "user"`)
	dt.Refused(f.RemoveValue(ctx, "user"))(t, api.CodeNotFound, "--instance")
	dt.Refused(f.SetInstanceValue(ctx, 9, "user", "x"))(t, api.CodeNotFound, "no Android 9")
	same(t, dt.Must(f.RemoveValue(ctx, "städte"))(t).Value, awkward)
	dt.Must(f.RemoveInstanceValue(ctx, 2, "user"))(t)
	same(t, dt.Must(f.InstanceValues(ctx, 2))(t).Values, map[string]string{})
}

func TestANarrowTokenHasOnlyItsAndroidsValues(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t), t.Context()
	f.Sims(2)
	_, narrow := f.As(api.ScopeOperate, "2")
	dt.Must(f.SetInstanceValue(ctx, 1, "user", "ada"))(t)
	dt.Must(narrow.SetInstanceValue(ctx, 2, "user", "bo"))(t)
	same(t, dt.Must(narrow.Values(ctx))(t).Instances, map[int]map[string]string{2: {"user": "bo"}})
	dt.Refused(narrow.InstanceValues(ctx, 1))(t, api.CodeForbidden, "does not reach")
	dt.Refused(narrow.SetInstanceValue(ctx, 1, "user", "x"))(t, api.CodeForbidden, "does not reach")
	dt.Refused(narrow.RemoveInstanceValue(ctx, 1, "user"))(t, api.CodeForbidden, "does not reach")
}

func TestWhatCannotBeStored(t *testing.T) {
	t.Parallel()
	f, ctx := dt.Start(t, "automation.forbidden_field_words=iban"), t.Context()
	f.Sims(1)
	for name, want := range map[string]string{
		"password": "--secret password", "userPin": "--secret", "my_iban": "--secret", "1st": "cannot name", "a b": "cannot name", "a/b": "cannot name",
		strings.Repeat("a", 65): "cannot name",
	} {
		dt.Refused(f.SetValue(ctx, name, "x"))(t, api.CodeValidation, want)
		dt.Refused(f.SetInstanceValue(ctx, 1, name, "x"))(t, api.CodeValidation, want)
		dt.Refused(f.AddToPool(ctx, name, []string{"x"}))(t, api.CodeValidation, want)
	}
	dt.Must(f.SetValue(ctx, "shipping", strings.Repeat("x", api.MaxValueBytes)))(t)
	dt.Refused(f.SetValue(ctx, "shipping", strings.Repeat("x", api.MaxValueBytes+1)))(t, api.CodeTooLarge, "4096")
	dt.Refused(f.SetValue(ctx, "serial", "x"))(t, api.CodeValidation, "the farm sets")
	dt.Refused(f.SetValue(ctx, "pool.x", "x"))(t, api.CodeValidation, "pool-add")
	for body, want := range map[string]string{
		`{"lines":["a","b\u0000"]}`: "line 2 holds a control character", `{"lines":[" ",""]}`: "no line to add",
		`{"lines":["` + strings.Repeat("x", 4097) + `"]}`: "line 1 is too long", `{"lines":[` + strings.Repeat(`"a",`, api.MaxPoolBatch) + `"a"]}`: "at most 10000",
	} {
		if got := f.Raw("POST /api/automation/values/pools/codes", body, dt.Bearer(f.Token)); !strings.Contains(got.Body, want) {
			t.Errorf("got %s, want %q", got.Body, want)
		}
	}
	same(t, dt.Must(f.Pools(ctx))(t).Pools, []api.Pool{})
}

func TestAPoolRemembersWhatItIssued(t *testing.T) {
	t.Parallel()
	s, ctx, admin := overDatabase(storetest.Open(t)), t.Context(), auth.Daemon()
	add := func(pool string, lines ...string) api.PoolAddition {
		return dt.Must(s.AddLines(ctx, admin, pool, api.PoolRequest{Lines: lines}))(t)
	}
	take := func() string { return dt.Must(s.Store(1).Take(ctx, "codes"))(t) }
	same(t, add("codes", "b", "", " a\r", "\uFEFFb", "c"), api.PoolAddition{Pool: api.Pool{Name: "codes", Remaining: 3}, Added: 3, Duplicates: 1})
	same(t, take()+take(), "ba")
	same(t, add("codes", "a", "b", "c", "d"), api.PoolAddition{Pool: api.Pool{Name: "codes", Remaining: 2, Issued: 2}, Added: 1, Duplicates: 1, Spent: 2})
	same(t, add("others", "a").Added, 1)

	same(t, dt.Must(s.RemovePool(ctx, admin, "codes", false))(t), api.PoolRemoval{Name: "codes", Removed: 2, Remembered: 2})
	dt.Refused(s.Pool(ctx, admin, "codes"))(t, api.CodeNotFound, "no pool")
	same(t, add("codes", "a", "c").Spent, 1)
	same(t, take(), "c")
	dt.Refused(s.Store(1).Take(ctx, "codes"))(t, api.CodeConflict, "`sf auto values pool-add codes FILE`")

	dt.Must(s.RemovePool(ctx, admin, "codes", false))(t)
	dt.Refused(s.RemovePool(ctx, admin, "codes", false))(t, api.CodeNotFound, "no pool")
	same(t, dt.Must(s.RemovePool(ctx, admin, "codes", true))(t), api.PoolRemoval{Name: "codes", Forgotten: 3})
	add("codes", "a")
	same(t, take(), "a")
}

func TestALineIsKeptAsTheReleasesKeptIt(t *testing.T) {
	t.Parallel()
	s, ctx, admin := overDatabase(storetest.Open(t)), t.Context(), auth.Daemon()
	const line = "abc\u200b"
	dt.Must(s.MarkIssued(ctx, admin, "codes", [][sha256.Size]byte{sha256.Sum256([]byte(line))}))(t)
	got := dt.Must(s.AddLines(ctx, admin, "codes", api.PoolRequest{Lines: []string{line, "def"}}))(t)
	same(t, got, api.PoolAddition{Pool: api.Pool{Name: "codes", Remaining: 1, Issued: 1}, Added: 1, Spent: 1})
}

func TestALargePoolIsRemovedInSeveralTransactions(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	s, ctx, admin := overDatabase(db), t.Context(), auth.Daemon()
	dt.Must(db.Exec(`INSERT INTO pools VALUES ('big');
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10005)
		INSERT INTO pool_lines SELECT i, 'big', CAST(i AS BLOB), iif(i > 2, 'x', NULL) FROM n;
		CREATE TRIGGER cut BEFORE DELETE ON pool_lines WHEN old.id = 10005 BEGIN SELECT raise(ABORT, 'cut off'); END`))(t)
	if _, err := s.RemovePool(ctx, admin, "big", true); err == nil {
		t.Fatal("it was not cut off")
	}
	same(t, dt.Must(s.Pool(ctx, admin, "big"))(t), api.Pool{Name: "big", Remaining: 3, Issued: 2})
	dt.Must(db.Exec(`DROP TRIGGER cut`))(t)
	same(t, dt.Must(s.RemovePool(ctx, admin, "big", true))(t), api.PoolRemoval{Name: "big", Removed: 3, Forgotten: 2})
}

func TestALineIsNotIssuedUnlessItCanBeStruckOff(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	s := overDatabase(db)
	dt.Must(s.AddLines(t.Context(), auth.Daemon(), "codes", api.PoolRequest{Lines: []string{"a"}}))(t)
	dt.Must(db.Exec(`PRAGMA query_only = true`))(t)
	if line, err := s.Store(1).Take(t.Context(), "codes"); line != "" || err == nil {
		t.Errorf("got %q, %v", line, err)
	}
	dt.Must(db.Exec(`PRAGMA query_only = false`))(t)
	same(t, dt.Must(s.Store(1).Take(t.Context(), "codes"))(t), "a")
}

func TestTheClientAddsMoreThanOneRequestHolds(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	var lines []string
	for i := range 200 { // JSON writes each < as six bytes
		lines = append(lines, fmt.Sprint(i%199, strings.Repeat("<", 4000)))
	}
	got := dt.Must(f.Idempotent("k").AddToPool(t.Context(), "wide", lines))(t)
	same(t, got, api.PoolAddition{Pool: api.Pool{Name: "wide", Remaining: 199}, Added: 199, Duplicates: 1})
}
