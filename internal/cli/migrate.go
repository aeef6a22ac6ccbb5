package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

func (a *app) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate DIR",
		Short: "Take over the Androids of the original Super Farm",
		Long: `DIR is the original's home. Each instances/ID/instance.yaml in it becomes a
stopped Android, with the same id if that is free, and adopts the volume that holds
its data. Nothing in DIR is changed, and it is safe to repeat.

Stop the original first, remove its containers, and copy its config.yaml and vpn/
to this farm's home.`,
		Example: `sf migrate ~/superfarm-old`,
		RunE:    a.online(func(ctx context.Context, args []string) error { return a.migrate(ctx, args[0]) }),
	}
}

// migrated is what became of one Android of the original.
type migrated struct {
	From   int    `json:"from"`
	ID     int    `json:"id,omitempty"`
	Fate   string `json:"fate"` // taken, skipped or failed
	Detail string `json:"detail"`
	// Blank says that it does not have the original's volume.
	Blank bool `json:"blank,omitempty"`
}

// migration is what a take-over knows of the two farms.
type migration struct {
	old     *config.Config
	network string         // this farm's network.mode
	here    []api.Instance // with their specs
}

func (a *app) migrate(ctx context.Context, dir string) error {
	files, err := instanceFiles(dir)
	if err != nil {
		return err
	}
	old, err := config.Open(filepath.Join(dir, "config.yaml"))
	if err != nil {
		return err
	}
	settings, err := a.farm.Config(ctx, false)
	if err != nil {
		return err
	}
	network, err := config.Lookup(settings.Config, "network.mode")
	if err != nil {
		return err
	}
	list, err := a.farm.Instances(ctx, "all")
	if err != nil {
		return err
	}
	for i, in := range list.Instances {
		if list.Instances[i], err = a.farm.Instance(ctx, in.ID); err != nil {
			return err
		}
	}
	m := migration{old: old.Current(), network: valueText(network), here: list.Instances}
	// Those that need another id go last, so that they take none of the rest's.
	files = slices.Concat(slices.DeleteFunc(slices.Clone(files), m.renumbers), slices.DeleteFunc(files, func(f instanceFile) bool { return !m.renumbers(f) }))
	var answer struct {
		Androids []migrated `json:"androids"`
	}
	failed := 0
	for _, file := range files {
		result, err := a.takeOver(ctx, m, file)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if result.From = file.id; err != nil {
			result.Fate, result.Detail = "failed", describe(err).Message
			failed++
		}
		answer.Androids = append(answer.Androids, result)
	}
	err = a.answer(answer, func() {
		for _, r := range answer.Androids {
			switch {
			case r.Fate == "failed":
				a.failedf("instances/%d: %s", r.From, r.Detail)
			case r.Blank:
				a.warnf("instances/%d is Android %d: %s", r.From, r.ID, r.Detail)
			default:
				a.donef("instances/%d is Android %d: %s", r.From, r.ID, r.Detail)
			}
		}
	})
	if err == nil && failed > 0 {
		err = fmt.Errorf("could not take over %s; mend the cause, and run this again", count(failed, "Android"))
	}
	return err
}

func (m migration) renumbers(f instanceFile) bool {
	return f.id == 0 || slices.ContainsFunc(m.here, func(in api.Instance) bool { return in.ID == f.id })
}

// find returns the Android that an earlier run has made of a spec: the one that has
// its volume or, if it found none to adopt, its serial.
func (m migration) find(spec api.Spec) (migrated, bool) {
	const known = "the farm has it already"
	if i := slices.IndexFunc(m.here, func(in api.Instance) bool { return in.DataVolume == spec.DataVolume }); i >= 0 {
		return migrated{ID: m.here[i].ID, Fate: "skipped", Detail: known}, true
	}
	for _, in := range m.here {
		if in.Spec != nil && in.Spec.DataVolume == "" && in.Spec.Device.Serial == spec.Device.Serial {
			return migrated{ID: in.ID, Fate: "skipped", Blank: true, Detail: known + ", but without the volume " + spec.DataVolume + "; " + howToAdopt(in.ID, spec.DataVolume)}, true
		}
	}
	return migrated{}, false
}

func howToAdopt(id int, volume string) string {
	return fmt.Sprintf("once that is there, `sf set %d data_volume=%s` gives it its data at its next start", id, volume)
}

func (a *app) takeOver(ctx context.Context, m migration, file instanceFile) (migrated, error) {
	spec, err := file.read()
	if err != nil {
		return migrated{}, err
	}
	named := spec.DataVolume != ""
	spec.DataVolume = cmp.Or(spec.DataVolume, fmt.Sprintf("%s-data-%d", m.old.Docker.NamePrefix, file.id))
	// One that has no serial gets the same at every run, to be known by.
	sum := sha256.Sum256([]byte(spec.DataVolume))
	spec.Device.Serial = cmp.Or(strings.TrimSpace(spec.Device.Serial), fmt.Sprintf("SF%X", sum[:5]))
	if known, found := m.find(spec); found {
		return known, nil
	}
	if followed := m.old.Network.Mode; spec.Network.Mode == "" && followed != api.NetDirect && followed != m.network {
		return migrated{}, api.Errorf(api.CodeRefused, "it followed network.mode=%s, and this farm has %s; copy the original's config.yaml to this farm's home first", followed, m.network)
	}
	// Its data was written by that version, whatever the default is here.
	spec.AndroidVersion = cmp.Or(spec.AndroidVersion, m.old.Android.DefaultVersion)
	notes := []string{"it has adopted the volume " + spec.DataVolume}
	if preset := spec.Device.Profile; preset != "" && preset != "none" || len(spec.Device.Props) > 0 {
		notes = append(notes, "device.profile and device.props are left out, since an Android never claims to be another maker's phone")
	}
	// There a preset was a disguise. Here it would be another screen, and so would the farm's.
	spec.Device.Profile, spec.Device.Props = "none", nil
	request := api.CreateRequest{ID: file.id, Template: spec}
	if m.renumbers(file) {
		request.ID, request.Name = 0, cmp.Or(strings.TrimSpace(spec.Name), fmt.Sprintf("android-%d", file.id))
	}
	made, err := a.farm.Create(ctx, request)
	refusal, refused := errors.AsType[*api.Error](err)
	blank := refused && refusal.Detail["reason"] == "no_volume" && !named
	if blank {
		request.Template.DataVolume = ""
		made, err = a.farm.Create(ctx, request)
	}
	if err != nil {
		return migrated{}, err
	}
	id := made.Instances[0].ID
	if blank {
		notes[0] = "there is no volume " + spec.DataVolume + ", so it starts with no data; " + howToAdopt(id, spec.DataVolume)
	}
	return migrated{ID: id, Fate: "taken", Blank: blank, Detail: strings.Join(notes, "; ")}, nil
}
