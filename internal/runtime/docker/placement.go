package docker

import (
	"cmp"
	"context"
	"slices"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
	"github.com/superfarm/superfarm/internal/host/gpu"
	"github.com/superfarm/superfarm/internal/runtime"
)

// noCard stands for software rendering in Runtime.cards.
const noCard = "software"

// placement is the share of the host that the farm gave an Android.
type placement struct {
	GPU    api.GPUUse `json:"gpu"`
	CPUSet string     `json:"cpuset,omitempty"`
	// Binder are its own nodes, on a kernel without binderfs.
	Binder []string `json:"binder,omitempty"`
}

// facts is what went into an Android's containers besides its wish.
type facts struct {
	placement
	Image     string            `json:"image"`
	Contents  api.ImageContents `json:"contents"`
	Simulated bool              `json:"simulated,omitempty"`
	// Parts is a digest of all else that they cannot be started again without.
	Parts string `json:"parts"`
}

// ranBefore reports whether an Android may have anything on the engine.
func (r *Runtime) ranBefore(ctx context.Context, plan runtime.Plan) bool {
	card, err := r.cards.Get(ctx, plan.ID)
	return card != "" || err != nil
}

// place reserves an Android's share. It returns its card, if any, and whether
// that is another than it last had.
func (r *Runtime) place(ctx context.Context, b *build, binder host.Binder) (card *api.GPU, moved bool, err error) {
	r.placing.Lock()
	defer r.placing.Unlock()
	others, err := r.placements(ctx, b.plan.UID)
	if err != nil {
		return nil, false, err
	}
	load, cpuSets, nodes := map[string]int{}, []string{}, slices.Clone(binder.Devices)
	for _, other := range others {
		load[other.GPU.Node]++
		cpuSets = append(cpuSets, other.CPUSet)
		nodes = slices.DeleteFunc(nodes, func(node string) bool { return slices.Contains(other.Binder, node) })
	}

	p := placement{GPU: api.GPUUse{Mode: b.wish.GPUMode}, CPUSet: b.wish.CPUSet}
	if len(binder.Devices) > 0 {
		if len(nodes) < host.BinderNodes {
			return nil, false, api.Errorf(api.CodeUnavailable, "this kernel has no binderfs, so each Android needs %d binder nodes of its own, "+
				"and all %d are in use; stop an Android, or see `sf host plan`", host.BinderNodes, len(binder.Devices))
		}
		p.Binder = nodes[:host.BinderNodes]
	}
	if cpus, err := r.opts.Machine.CPUs(); err == nil && p.CPUSet == "" {
		p.CPUSet = host.Pin(cpus, b.wish.Resources.CPUPinning, b.wish.Resources.CPUs, cpuSets)
	}
	_, err = r.cards.Choose(ctx, b.plan.ID, func(previous string, _ map[string]int) (node string, err error) {
		if card, err = gpu.Assign(gpu.Cards(r.opts.Machine), b.cfg.GPU, b.wish.GPUMode, b.wish.GPUNode, previous, load); card != nil {
			p.GPU.Vendor, p.GPU.Node = card.Vendor, card.Node
		}
		node = cmp.Or(p.GPU.Node, noCard)
		moved = previous != "" && previous != node
		return node, err
	})
	if err != nil {
		return nil, false, err
	}
	b.facts.placement = p
	r.mu.Lock()
	defer r.mu.Unlock()
	b.unit.place = &p
	return card, moved, nil
}

// placements returns those of the Androids that are starting or run, but for
// one. Other farms on the engine share the host, so theirs count too.
func (r *Runtime) placements(ctx context.Context, except string) (map[string]placement, error) {
	list, err := r.engine.ContainerList(ctx, client.ContainerListOptions{Filters: client.Filters{}.Add("label", labelFacts)})
	if err != nil {
		return nil, r.explain(err)
	}
	all := map[string]placement{}
	for _, item := range list.Items {
		all[item.Labels[labelUID]] = factsOf(item.Labels).placement
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for uid, u := range r.units {
		if u.place != nil {
			all[uid] = *u.place
		}
	}
	delete(all, except)
	return all, nil
}
