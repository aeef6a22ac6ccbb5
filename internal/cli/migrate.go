package cli

import (
	"cmp"
	"context"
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
}

// migration is what a take-over knows of the two farms.
type migration struct {
	old     *config.Config
	network string // this farm's network.mode
	here    []api.Instance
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
			if r.Fate == "failed" {
				a.failedf("instances/%d: %s", r.From, r.Detail)
			} else {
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

// find returns an Android that an earlier run has made.
func (m migration) find(is func(api.Instance) bool) (migrated, bool) {
	if i := slices.IndexFunc(m.here, is); i >= 0 {
		return migrated{ID: m.here[i].ID, Fate: "skipped", Detail: "the farm has it already"}, true
	}
	return migrated{}, false
}

func (a *app) takeOver(ctx context.Context, m migration, file instanceFile) (migrated, error) {
	spec, err := file.read()
	if err != nil {
		return migrated{}, err
	}
	named := spec.DataVolume != ""
	spec.DataVolume = cmp.Or(spec.DataVolume, fmt.Sprintf("%s-data-%d", m.old.Docker.NamePrefix, file.id))
	if known, found := m.find(func(in api.Instance) bool { return in.DataVolume == spec.DataVolume }); found {
		return known, nil
	}
	if followed := m.old.Network.Mode; spec.Network.Mode == "" && followed != api.NetDirect && followed != m.network {
		return migrated{}, api.Errorf(api.CodeRefused, "it followed network.mode=%s, and this farm has %s; copy the original's config.yaml to this farm's home first", followed, m.network)
	}
	// Its data was written by that version, whatever the default is here.
	spec.AndroidVersion = cmp.Or(spec.AndroidVersion, m.old.Android.DefaultVersion)
	notes := []string{"it has adopted the volume " + spec.DataVolume}
	// There a preset was a disguise. Here it would be another screen.
	if preset := spec.Device.Profile; preset != "" && preset != "none" || len(spec.Device.Props) > 0 {
		spec.Device.Profile, spec.Device.Props = "none", nil
		notes = append(notes, "device.profile and device.props are left out, since an Android never claims to be another maker's phone")
	}
	request := api.CreateRequest{ID: file.id, Template: spec}
	name := cmp.Or(strings.TrimSpace(spec.Name), fmt.Sprintf("android-%d", file.id))
	if m.renumbers(file) {
		request.ID, request.Name = 0, name
	}
	made, err := a.farm.Create(ctx, request)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Detail["reason"] == "no_volume" && !named {
		if known, found := m.find(func(in api.Instance) bool { return in.Name == name }); found {
			return known, nil
		}
		notes[0], request.Template.DataVolume = "there is no volume "+spec.DataVolume+", so it starts with no data", ""
		made, err = a.farm.Create(ctx, request)
	}
	if err != nil {
		return migrated{}, err
	}
	return migrated{ID: made.Instances[0].ID, Fate: "taken", Detail: strings.Join(notes, "; ")}, nil
}
