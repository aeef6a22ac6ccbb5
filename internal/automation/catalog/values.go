package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

const (
	maxName = 64 // bytes
	// maxValues is how many values are shared, and how many each Android has.
	maxValues = 1000
)

// variableName is what a flow can put between braces.
var variableName = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_-]*$`)

// CheckNotSecret refuses a name that looks like a credential's. What the farm
// keeps for runs is stored in the clear, and shown.
func (s *Service) CheckNotSecret(name string) error {
	if flow.IsSecretName(name, s.opts.Config().Automation.ForbiddenFieldWords) {
		return api.Errorf(api.CodeValidation, "%.64s looks like a secret, and the farm stores none for flows; give it to each run with --secret %.64[1]s, or rename it if it is none", name)
	}
	return nil
}

func (s *Service) checkName(what, name string) error {
	if len(name) > maxName || !variableName.MatchString(name) {
		return api.Errorf(api.CodeValidation, "%.80q cannot name a %s; use up to %d letters, digits, _ and -, starting with a letter", name, what, maxName)
	}
	return s.CheckNotSecret(name)
}

func (s *Service) checkValue(name, value string) error {
	switch {
	case name == "instance_id", name == "serial":
		return api.Errorf(api.CodeValidation, "the farm sets %s for each Android; choose another name", name)
	case strings.HasPrefix(name, "pool."):
		return api.Errorf(api.CodeValidation, "%.80q is a line of a pool; fill one with `sf auto values pool-add`", name)
	case len(value) > api.MaxValueBytes:
		return api.Errorf(api.CodeTooLarge, "the value is too long: the limit is %d bytes", api.MaxValueBytes)
	}
	return s.checkName("value", name)
}

// Values lists the shared values, those of the caller's Androids, and the pools.
func (s *Service) Values(ctx context.Context, caller *auth.Caller) (list api.ValueList, err error) {
	if err := caller.Require(api.ScopeOperate, "read values"); err != nil {
		return list, err
	}
	if list.Shared, err = s.sharedValues(ctx); err != nil {
		return list, err
	}
	if list.Instances, err = s.androidValues(ctx, caller.Reaches); err != nil {
		return list, err
	}
	list.Pools, err = s.pools(ctx, "")
	return list, err
}

// AndroidValues lists the values of one Android.
func (s *Service) AndroidValues(ctx context.Context, caller *auth.Caller, id int) (api.InstanceValues, error) {
	list := api.InstanceValues{Instance: id, Values: map[string]string{}}
	uid, err := s.reach(caller, id)
	if err != nil {
		return list, err
	}
	err = store.Each(ctx, s.opts.DB, collect(list.Values), `SELECT name, value FROM android_values WHERE android = `+thatAndroid, id, uid)
	return list, err
}

// SetValue stores a shared value.
func (s *Service) SetValue(ctx context.Context, caller *auth.Caller, name, value string) (api.Value, error) {
	if err := cmp.Or(caller.Require(api.ScopeAdmin, "change a shared value"), s.checkValue(name, value)); err != nil {
		return api.Value{}, err
	}
	err := s.changeValues(ctx, func(tx *sql.Tx) error {
		if err := room(tx.QueryRow(`SELECT count(*) FROM shared_values WHERE name != ?`, name), "the farm"); err != nil {
			return err
		}
		_, err := tx.Exec(`REPLACE INTO shared_values (name, value) VALUES (?, ?)`, name, value)
		return err
	})
	return api.Value{Name: name, Value: value}, err
}

// SetAndroidValue stores a value of one Android.
func (s *Service) SetAndroidValue(ctx context.Context, caller *auth.Caller, id int, name, value string) (api.Value, error) {
	uid, err := s.reach(caller, id)
	if err := cmp.Or(err, s.checkValue(name, value)); err != nil {
		return api.Value{}, err
	}
	err = s.changeValues(ctx, func(tx *sql.Tx) error {
		if err := room(tx.QueryRow(`SELECT count(*) FROM android_values WHERE android = ? AND name != ?`, id, name), "Android "+strconv.Itoa(id)); err != nil {
			return err
		}
		n, err := changed(tx.Exec(`REPLACE INTO android_values (android, name, value) SELECT id, ?, ? FROM androids WHERE id = ? AND uid = ?`, name, value, id, uid))
		if err == nil && n == 0 {
			return api.Errorf(api.CodeNotFound, "Android %d has just been deleted", id)
		}
		return err
	})
	return api.Value{Name: name, Value: value, Instance: &id}, err
}

// RemoveValue deletes a shared value.
func (s *Service) RemoveValue(ctx context.Context, caller *auth.Caller, name string) (api.Value, error) {
	gone := api.Value{Name: name}
	if err := caller.Require(api.ScopeAdmin, "change a shared value"); err != nil {
		return gone, err
	}
	err := s.changeValues(ctx, func(tx *sql.Tx) error {
		return tx.QueryRow(`DELETE FROM shared_values WHERE name = ? RETURNING value`, name).Scan(&gone.Value)
	})
	if errors.Is(err, sql.ErrNoRows) {
		others, _ := s.sharedValues(ctx) // only for the hint
		err = api.Errorf(api.CodeNotFound, "there is no shared value %.80q%s", name, cmp.Or(hint(name, others), "; for one of an Android's own, add --instance"))
	}
	return gone, err
}

// RemoveAndroidValue deletes a value of one Android.
func (s *Service) RemoveAndroidValue(ctx context.Context, caller *auth.Caller, id int, name string) (api.Value, error) {
	gone := api.Value{Name: name, Instance: &id}
	uid, err := s.reach(caller, id)
	if err != nil {
		return gone, err
	}
	err = s.changeValues(ctx, func(tx *sql.Tx) error {
		return tx.QueryRow(`DELETE FROM android_values WHERE name = ? AND android = `+thatAndroid+` RETURNING value`, name, id, uid).Scan(&gone.Value)
	})
	if errors.Is(err, sql.ErrNoRows) {
		others, _ := s.AndroidValues(ctx, caller, id) // only for the hint
		err = api.Errorf(api.CodeNotFound, "Android %d has no value %.80q%s", id, name, cmp.Or(hint(name, others.Values), "; `sf auto values` lists them"))
	}
	return gone, err
}

// thatAndroid takes an id and a uid, and is no Android if another has the id by now.
const thatAndroid = `(SELECT id FROM androids WHERE id = ? AND uid = ?)`

// reach returns the uid of an Android whose values the caller may read and change.
func (s *Service) reach(caller *auth.Caller, id int) (uid string, err error) {
	if _, err := s.opts.Farm.Get(caller, id); err != nil {
		return "", err
	}
	chosen, err := s.opts.Farm.Pick(caller, strconv.Itoa(id))
	return chosen[id], err
}

func (s *Service) sharedValues(ctx context.Context) (map[string]string, error) {
	values := map[string]string{}
	return values, store.Each(ctx, s.opts.DB, collect(values), `SELECT name, value FROM shared_values`)
}

func (s *Service) androidValues(ctx context.Context, wanted func(id int) bool) (map[int]map[string]string, error) {
	values := map[int]map[string]string{}
	return values, store.Each(ctx, s.opts.DB, func(rows *sql.Rows) error {
		var id int
		var name, value string
		if err := rows.Scan(&id, &name, &value); err != nil || !wanted(id) {
			return err
		}
		if values[id] == nil {
			values[id] = map[string]string{}
		}
		values[id][name] = value
		return nil
	}, `SELECT android, name, value FROM android_values`)
}

// collect scans rows of a name and a value into values.
func collect(values map[string]string) func(*sql.Rows) error {
	return func(rows *sql.Rows) error {
		var name, value string
		err := rows.Scan(&name, &value)
		values[name] = value
		return err
	}
}

// room refuses one more value, given the count of the others.
func room(others *sql.Row, who string) error {
	var n int
	if err := others.Scan(&n); err != nil || n < maxValues {
		return err
	}
	return api.Errorf(api.CodeRefused, "%s has %d values, which is the limit; remove some", who, maxValues)
}

func changed(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

func hint(name string, values map[string]string) string {
	return suggest.Hint(name, slices.Sorted(maps.Keys(values)))
}
