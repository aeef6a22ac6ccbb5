package backup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/choice"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const notTrusted = "safe mode; --trust takes it"

// pairs calls take with each row of a query for two texts. Take must not use the backup's database.
func (m *merge) pairs(ctx context.Context, take func(a, b string), query string, args ...any) error {
	return store.Each(ctx, m.db, func(rows *sql.Rows) error {
		var a, b string
		if err := cmp.Or(context.Cause(ctx), rows.Scan(&a, &b)); err != nil {
			return err
		}
		take(a, b)
		return nil
	}, query, args...)
}

func (m *merge) imagePins(ctx context.Context) error {
	return m.pairs(ctx, func(ref, id string) {
		if !m.trusted {
			m.drop("image pin", ref, notTrusted)
			return
		}
		taken, err := m.opts.Images.PinIfNew(ctx, ref, id)
		if err == nil && !taken {
			err = teach.ErrHas
		}
		m.note("image pin", ref, err)
	}, `SELECT reference, digest FROM image_pins`)
}

// twinOf returns the Android among some that is the same device as a backup's: by
// its uid, or because it was given that one's serial and Android id.
func (s *Service) twinOf(among []farm.Definition, uid, serial, androidID string) (farm.Definition, bool) {
	foreign := s.foreignUID(uid)
	i := slices.IndexFunc(among, func(d farm.Definition) bool { return d.UID == uid || d.UID == foreign })
	if i < 0 {
		i = slices.IndexFunc(among, func(d farm.Definition) bool {
			itsSerial, itsID := d.Identity()
			return itsSerial == serial && itsID == androidID
		})
	}
	if i < 0 {
		return farm.Definition{}, false
	}
	return among[i], true
}

func (m *merge) definitions(ctx context.Context) error {
	m.reviving.Lock()
	defer m.reviving.Unlock()
	defer m.changed() // their backups are no longer those of deleted Androids
	ours := m.opts.Farm.Definitions()
	// Those whose ids are free go first, or the others would take them.
	for _, free := range []bool{true, false} {
		for _, d := range m.androids {
			if ctx.Err() != nil || free == slices.ContainsFunc(ours, func(o farm.Definition) bool { return o.ID == d.ID }) {
				continue
			}
			name := strings.TrimSpace(strconv.Itoa(d.ID) + " " + d.Spec.Name)
			serial, androidID := d.Identity()
			if twin, exists := m.twinOf(ours, d.UID, serial, androidID); exists {
				m.ids[d.ID] = twin.ID
				why := fmt.Sprintf("the farm has it, as Android %d", twin.ID)
				if m.trusted && twin.UID == m.foreignUID(d.UID) {
					why += fmt.Sprintf(", which was taken in safe mode; to have it as it was defined, `sf rm %d` and restore again", twin.ID)
				}
				m.skip("Android", name, why)
			} else if err := m.definition(ctx, name, d); err != nil {
				m.note("Android", name, err)
			}
		}
	}
	return nil
}

func (m *merge) definition(ctx context.Context, name string, theirs farm.Definition) error {
	d, dropped := theirs, []string(nil)
	if !m.trusted {
		if theirs.Source != "" || theirs.Runtime == api.RuntimePhone {
			return errors.New("an attached device; " + notTrusted)
		}
		d = farm.Definition{ID: theirs.ID, UID: m.foreignUID(theirs.UID), Runtime: theirs.Runtime}
		d.Spec, dropped = m.safeSpec(ctx, theirs.Spec)
		d.Spec.Device.Serial, d.Spec.Device.AndroidID = theirs.Identity()
		if len(theirs.Reverses) > 0 {
			dropped = append(dropped, "reverses")
		}
	}
	// Farms that share an engine differ in this. The volume may be in use there, and would go with the Android here.
	if d.Runtime == api.RuntimeDocker && d.Volume != "" && m.farmPrefix != m.opts.Config().Docker.NamePrefix {
		if d.Volume = ""; d.Started {
			m.drop("volume", theirs.Volume, fmt.Sprintf("it belongs to a farm with docker.name_prefix=%s", m.farmPrefix))
		}
	}
	var id int
	offline, err := m.withNetwork(d.Spec, d.Runtime, m.farmNetwork, func(spec api.Spec) (err error) {
		d.Spec = spec
		id, err = m.opts.Farm.Reinstate(ctx, m.caller, d)
		return err
	})
	if err != nil {
		return err
	}
	m.ids[theirs.ID], m.added = id, append(m.added, id)
	m.report("Android", name, api.FateTaken, strings.TrimSuffix(fmt.Sprintf("as Android %d, stopped; %s", id, offline), "; "))
	for _, field := range dropped {
		m.drop("field", fmt.Sprintf("%s of Android %d", field, id), "safe mode")
	}
	if !m.trusted {
		return nil
	}
	// Its VPN profile decides the address that its logins know. The other choices are this machine's.
	profile, err := choice.NewBook(m.db, "vpn_profile").Get(ctx, theirs.ID)
	if err != nil || profile == "" {
		return err
	}
	return choice.NewBook(m.opts.DB, "vpn_profile").Set(ctx, id, profile)
}

func (m *merge) values(ctx context.Context) error {
	ours, err := m.opts.Catalog.Values(ctx, m.caller)
	if err != nil {
		return err
	}
	take := func(have map[string]string, name, label string, set func() (api.Value, error)) {
		if _, has := have[name]; has {
			m.note("value", label, teach.ErrHas)
		} else {
			m.note("value", label, second(set()))
		}
	}
	err = m.pairs(ctx, func(name, value string) {
		take(ours.Shared, name, name, func() (api.Value, error) { return m.opts.Catalog.SetValue(ctx, m.caller, name, value) })
	}, `SELECT name, value FROM shared_values`)
	for _, d := range m.androids {
		err = cmp.Or(err, m.pairs(ctx, func(name, value string) {
			id, here := m.ids[d.ID]
			if !here {
				m.drop("value", fmt.Sprintf("%s of Android %d", name, d.ID), "its Android was dropped")
				return
			}
			take(ours.Instances[id], name, fmt.Sprintf("%s of Android %d", name, id), func() (api.Value, error) {
				return m.opts.Catalog.SetAndroidValue(ctx, m.caller, id, name, value)
			})
		}, `SELECT name, value FROM android_values WHERE android = ?`, d.ID))
	}
	return err
}

// pools takes the record of what was issued. It takes the lines that were left
// only if this database has seen all that was issued since, or is told to.
func (m *merge) pools(ctx context.Context) error {
	theirs, err := lineageOf(ctx, m.db)
	ours, failed := lineageOf(ctx, m.opts.DB)
	exists := map[string]bool{} // a pool that was removed still has its issued lines
	err = cmp.Or(err, failed, m.pairs(ctx, func(name, listed string) { exists[name] = listed == "1" },
		`SELECT name, max(listed) FROM (SELECT name, 1 AS listed FROM pools UNION SELECT pool, 0 FROM pool_lines) GROUP BY name LIMIT 10000`))
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(exists)) {
		if err := m.pool(ctx, name, exists[name], m.sealed && theirs == ours || m.req.RestorePools); err != nil {
			m.note("pool", name, err)
		}
	}
	return nil
}

func (m *merge) pool(ctx context.Context, name string, exists, takeLines bool) error {
	var issued [][sha256.Size]byte
	var marked, left int
	err := m.inBatches(ctx, `SELECT digest FROM pool_lines WHERE pool = ? AND line IS NULL`, name, func(digests []string) error {
		issued = issued[:0]
		for _, digest := range digests {
			if len(digest) != sha256.Size {
				return errors.New("the record of its issued lines is damaged")
			}
			issued = append(issued, [sha256.Size]byte([]byte(digest)))
		}
		n, err := m.opts.Catalog.MarkIssued(ctx, m.caller, name, issued)
		marked += n
		return err
	})
	if marked > 0 && err == nil {
		m.report("pool", name, api.FateTaken, fmt.Sprintf("the record of %d issued lines", marked))
	}
	if err != nil || !exists {
		return err
	}
	var sum api.PoolAddition
	err = m.inBatches(ctx, `SELECT line FROM pool_lines WHERE pool = ? AND line IS NOT NULL ORDER BY id`, name, func(lines []string) error {
		if left += len(lines); !takeLines {
			return nil
		}
		added, err := m.opts.Catalog.AddLines(ctx, m.caller, name, api.PoolRequest{Lines: lines})
		sum.Added, sum.Spent = sum.Added+added.Added, sum.Spent+added.Spent
		return err
	})
	switch {
	case err != nil:
		return err
	case left > 0 && !takeLines:
		m.drop("pool", name, fmt.Sprintf("%d lines: this farm cannot tell which were issued after the backup; if none was, --restore-pools takes them", left))
	case sum.Added > 0:
		m.report("pool", name, api.FateTaken, fmt.Sprintf("%d lines; %d more have been issued since", sum.Added, sum.Spent))
	default:
		m.skip("pool", name, "the farm has its lines, or has issued them")
	}
	return nil
}

// inBatches hands over a query's one column, as much at a time as a request may hold.
func (m *merge) inBatches(ctx context.Context, query, arg string, take func([]string) error) error {
	var batch []string
	var bytes int
	err := store.Each(ctx, m.db, func(rows *sql.Rows) error {
		var text string
		if err := cmp.Or(context.Cause(ctx), rows.Scan(&text)); err != nil {
			return err
		}
		if batch, bytes = append(batch, text), bytes+len(text); len(batch) < api.MaxPoolBatch && bytes < 4<<20 {
			return nil
		}
		defer func() { batch, bytes = nil, 0 }()
		return take(batch)
	}, query, arg)
	if err != nil || len(batch) == 0 {
		return err
	}
	return take(batch)
}

// runSchedules adds each as its maker would, so one whose token has ended stays gone.
func (m *merge) runSchedules(ctx context.Context) error {
	ours, err := m.opts.Schedules.List(ctx, m.caller)
	if err != nil {
		return err
	}
	moved := slices.ContainsFunc(m.androids, func(d farm.Definition) bool { return m.ids[d.ID] != d.ID })
	for _, sc := range m.schedules {
		switch {
		case ctx.Err() != nil:
		case slices.ContainsFunc(ours.Schedules, func(o api.Schedule) bool { return o.Name == sc.Name && o.Target == sc.Target }):
			m.note("schedule", sc.Name, teach.ErrHas)
		case !m.trusted:
			m.drop("schedule", sc.Name, notTrusted)
		case sc.Owner == auth.AnonymousName && m.opts.Admin.AuthRequired():
			m.drop("schedule", sc.Name, "it was made without a token, which the farm now asks for")
		default:
			request := api.ScheduleRequest{ScheduleTerms: sc.ScheduleTerms, Enabled: new(sc.Enabled && !moved)}
			if _, err := m.opts.Schedules.Add(ctx, m.opts.Admin.Authority.Holder(sc.Owner, sc.Created), request); err == nil && sc.Enabled && moved {
				m.report("schedule", sc.Name, api.FateTaken, "disabled, since its selector may name ids that are other Androids' here")
			} else {
				m.note("schedule", sc.Name, err)
			}
		}
	}
	return nil
}
