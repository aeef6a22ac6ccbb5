package farm

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/runtime"
)

var uidPattern = pattern{regexp.MustCompile(`^[0-9a-f]{32}$`), 32, "32 hexadecimal digits"}

// Definition is an Android apart from its data, as a backup keeps it.
type Definition struct {
	ID      int
	UID     string
	Runtime string
	Source  string
	// Volume is its own. Started says whether that has ever been used.
	Volume   string
	Started  bool
	Spec     api.Spec
	Reverses []api.Reverse
	Created  time.Time
}

func (r record) definition() Definition {
	return Definition{
		ID: r.id, UID: r.uid, Runtime: r.runtime, Source: r.source, Volume: r.volume, Started: r.started,
		Spec: r.spec, Reverses: r.reverses, Created: r.created,
	}
}

// Identity returns its serial and its Android id.
func (d Definition) Identity() (serial, androidID string) {
	return record{uid: d.UID, spec: d.Spec}.identity()
}

// HasData reports whether it has a /data that the farm can read.
func (d Definition) HasData() bool { return d.Source == "" && (d.Started || d.Spec.DataVolume != "") }

// Definitions returns those of the farm's Androids, in the order of their ids.
func (f *Farm) Definitions() (all []Definition) {
	for _, a := range f.all() {
		all = append(all, a.record().definition())
	}
	return all
}

// Definition returns that of the Android with an id, if there is one.
func (f *Farm) Definition(id int) (Definition, bool) {
	if a := f.byID(id); a != nil {
		return a.record().definition(), true
	}
	return Definition{}, false
}

// StoredDefinitions returns those in a farm's database, but for Androids that
// were still being made. Only their uids are checked.
func StoredDefinitions(ctx context.Context, db *sql.DB) (all []Definition, err error) {
	records, err := loadRecords(ctx, db)
	for _, rec := range records {
		if err = cmp.Or(err, uidPattern.require("uid", rec.uid)); !rec.filling {
			all = append(all, rec.definition())
		}
	}
	return all, err
}

// Routes reports whether the setting network.mode applies to a runtime's Androids.
func (f *Farm) Routes(name string) bool {
	_, routes := f.runtimes[name].(runtime.Networker)
	return routes
}

// Reinstate adds a stopped Android under its old uid, with the checks that
// creating or attaching it makes, and returns its id. That is its old one if it is
// free, and then the Android has its old volume too, unless another has taken that up.
func (f *Farm) Reinstate(ctx context.Context, caller *auth.Caller, d Definition) (int, error) {
	if err := cmp.Or(caller.Require(api.ScopeAdmin, "restore an Android"), uidPattern.require("uid", d.UID), checkReverses(d.Reverses)); err != nil {
		return 0, err
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	blank, err := f.newRecords(1, d.Runtime)
	if err != nil {
		return 0, err
	}
	rec := blank[0]
	rec.uid, rec.spec, rec.reverses, rec.created = d.UID, d.Spec, d.Reverses, cmp.Or(d.Created, rec.created)
	if d.ID >= 1 && d.ID <= api.MaxID && f.isFree(d.ID) {
		rec.id = d.ID
	}
	others := f.Definitions()
	if i := slices.IndexFunc(others, func(other Definition) bool { return other.UID == d.UID }); i >= 0 {
		return 0, api.Errorf(api.CodeConflict, "the farm has it already, as Android %d", others[i].ID)
	}
	if d.Runtime == api.RuntimePhone {
		found, err := f.finder().Locate(d.Source)
		if err := cmp.Or(err, f.isNew(found)); err != nil {
			return 0, err
		}
		rec.source, rec.started = found.Source, true
	} else {
		if _, err := f.runtimeToCreate(d.Runtime); err != nil {
			return 0, err
		}
		rec.spec.AndroidVersion = rec.plan(f.opts.Config()).Version
		rec.volume = fmt.Sprintf("sf-data-%d-%s", rec.id, strings.ToLower(rand.Text()[:6]))
		if keeper, ok := f.runtimes[d.Runtime].(runtime.Keeper); ok && d.Volume != "" {
			found, err := keeper.FindVolume(ctx, d.UID, d.Volume)
			if err != nil {
				return 0, err
			}
			d.Volume, d.Started = found, d.Started || found != d.Volume
		}
		taken := slices.ContainsFunc(others, func(other Definition) bool { return other.Volume == d.Volume || other.Spec.DataVolume == d.Volume })
		if rec.id == d.ID && !taken && f.snapshotIn(d.Volume) == "" && !f.isLoose(d.Runtime, d.Volume) && volumePattern.require("", d.Volume) == nil {
			rec.volume, rec.started = d.Volume, d.Started
		}
	}
	if err := f.check(&rec); err != nil {
		return 0, err
	}
	if err := saveRecords(ctx, f.opts.DB, rec); err != nil {
		return 0, err
	}
	a := f.add(rec, nil)
	a.expectVolume(ctx)
	return a.id, nil
}

// expectVolume keeps an Android whose volume is gone from booting blank, and then
// being backed up in place of what it had.
func (a *android) expectVolume(ctx context.Context) {
	rec := a.record()
	if storer, stores := a.runtime.(runtime.Storer); stores && rec.started {
		if err := storer.Assign(ctx, rec.plan(a.farm.opts.Config()), false); err != nil {
			a.note(slog.LevelWarn, "cannot note that it has a volume: %v", failure.Describe(err))
		}
	}
}

func checkReverses(reverses []api.Reverse) error {
	ports := map[int]bool{}
	for _, r := range reverses {
		if r.Port < 1 || r.Port > 65535 || !isHostPort(r.To) || ports[r.Port] || len(ports) == maxItems {
			return api.Errorf(api.CodeValidation, "reverses: port %d cannot lead to %.60q", r.Port, r.To)
		}
		ports[r.Port] = true
	}
	return nil
}
