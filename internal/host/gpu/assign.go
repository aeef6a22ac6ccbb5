package gpu

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// Assign chooses an Android's card, or nil for software rendering. Its own mode
// and pin may be "", to follow cfg. It keeps the card with the node previous
// while that is allowed. Load counts the other Androids on each node.
func Assign(cards []api.GPU, cfg config.GPU, mode, pin, previous string, load map[string]int) (*api.GPU, error) {
	pool, err := Pool(cards, cfg, mode, pin)
	if err != nil {
		return nil, err
	}
	balanced := cmp.Or(mode, cfg.Mode) == "balanced"
	if balanced {
		pool = slices.DeleteFunc(pool, func(c api.GPU) bool { return load[c.Node] >= Share(c, cfg) })
		if len(pool) == 0 && cfg.Balance.Overflow == "refuse" {
			return nil, api.Errorf(api.CodeRefused, "no card has room, and gpu.balance.overflow is refuse; stop an Android, or raise gpu.balance.per_igpu or per_dgpu (see `sf gpu ls`)")
		}
	}
	if len(pool) == 0 {
		return nil, nil
	}
	if i := slices.IndexFunc(pool, func(c api.GPU) bool { return c.Node == previous }); i >= 0 {
		return &pool[i], nil
	}
	card := pool[0]
	switch {
	case balanced:
		card = slices.MinFunc(pool, func(a, b api.GPU) int { return load[a.Node]*Share(b, cfg) - load[b.Node]*Share(a, cfg) })
	case cfg.Assignment == "least-instances":
		card = slices.MinFunc(pool, func(a, b api.GPU) int { return load[a.Node] - load[b.Node] })
	case cfg.Assignment == "round-robin":
		turn := 0
		for _, c := range pool {
			turn += load[c.Node]
		}
		card = pool[turn%len(pool)]
	}
	return &card, nil
}

// Pool returns the cards that Assign chooses among, the preferred first. None
// means software rendering.
func Pool(cards []api.GPU, cfg config.GPU, mode, pin string) ([]api.GPU, error) {
	mode = cmp.Or(mode, cfg.Mode)
	if pin == "" && mode == cfg.Mode {
		pin = cfg.RenderNode
	}
	open := mode == "auto" || mode == "balanced"
	suits := func(c api.GPU) bool { return open || c.Kind == mode || c.Vendor == mode }
	switch {
	case mode == "software":
		return nil, nil
	case pin != "":
		card, err := Find(cards, pin)
		if err != nil {
			return nil, fmt.Errorf("%w; change the pin with `sf gpu set` or the setting gpu.render_node", err)
		}
		if !suits(card) {
			return nil, api.Errorf(api.CodeRefused, "the GPU mode is %s, but the pinned card is %s; use the mode auto, or pin another card", mode, Label(card))
		}
		cards = []api.GPU{card}
	case open:
		cards = slices.DeleteFunc(slices.Clone(cards), func(c api.GPU) bool { return PassedOver(c, cfg) != "" })
		return preferred(cards, cfg, mode), nil
	}
	var pool []api.GPU
	refusal := api.Errorf(api.CodeUnavailable, "the GPU mode %s finds no card: %s; the mode auto works anywhere", mode, inventory(cards))
	for _, card := range cards {
		if !suits(card) {
			continue
		}
		if why := unusable(card, cfg); why != "" {
			refusal = api.Errorf(api.CodeUnavailable, "Androids cannot use %s: %s", Label(card), why)
			continue
		}
		pool = append(pool, card)
	}
	if len(pool) == 0 {
		return nil, refusal
	}
	return preferred(pool, cfg, mode), nil
}

// preferred sorts cards by gpu.prefer, with NVIDIA first among its kind. Every
// mode but balanced keeps only those as good as the best.
func preferred(cards []api.GPU, cfg config.GPU, mode string) []api.GPU {
	rank := func(c api.GPU) (n int) {
		if c.Kind != cfg.Prefer {
			n += 2
		}
		if !Relayed(c) {
			n++
		}
		return n
	}
	slices.SortStableFunc(cards, func(a, b api.GPU) int { return rank(a) - rank(b) })
	if end := slices.IndexFunc(cards, func(c api.GPU) bool { return rank(c) > rank(cards[0]) }); end >= 0 && mode != "balanced" {
		return cards[:end]
	}
	return cards
}

// unusable says why no Android can render on a card, or returns "".
func unusable(card api.GPU, cfg config.GPU) string {
	if card.Node == "" {
		return "it has no render node, as its driver is " + cmp.Or(card.Driver, "not loaded") + "; see `sf doctor`"
	}
	if Relayed(card) {
		if err := cmp.Or(CheckRelay(cfg.NVIDIA), CheckRuntime(cfg.NVIDIA), CheckICD(cfg.NVIDIA)); err != nil {
			return err.Error()
		}
	}
	return ""
}

// PassedOver says why the modes auto and balanced leave a card alone, or returns "".
func PassedOver(card api.GPU, cfg config.GPU) string {
	// With others it depends on the image or the hypervisor, and a wrong guess is an Android that never boots.
	if card.Node != "" && !slices.Contains([]string{"i915", "amdgpu", "nvidia"}, card.Driver) {
		return "not every image works with the driver " + card.Driver + "; to try it: sf gpu set SELECTOR auto --node " + card.Node
	}
	return unusable(card, cfg)
}

// vramEach is the MiB of a card's memory that an Android is taken to use.
const vramEach = 360

// Fit returns how many Androids a card's memory holds, if its size is known.
func Fit(card api.GPU, cfg config.GPU) (n int, known bool) {
	return max(card.VRAMMB-cfg.VRAMReserveMB, 0) / vramEach, card.VRAMMB > 0
}

// Share returns the most Androids that the mode balanced puts on a card.
func Share(card api.GPU, cfg config.GPU) int {
	if card.Kind != "dgpu" {
		return cmp.Or(cfg.Balance.PerIGPU, 8)
	}
	if fit, known := Fit(card, cfg); known {
		return cmp.Or(cfg.Balance.PerDGPU, fit)
	}
	return cmp.Or(cfg.Balance.PerDGPU, 16)
}

// List says what the farm makes of each card.
func List(cards []api.GPU, cfg config.GPU) api.GPUList {
	list := api.GPUList{Mode: cfg.Mode, GPUs: []api.GPUStatus{}}
	for _, card := range cards {
		list.GPUs = append(list.GPUs, api.GPUStatus{GPU: card, Share: Share(card, cfg), Note: PassedOver(card, cfg)})
	}
	return list
}
