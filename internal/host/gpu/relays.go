package gpu

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// Mount is a file or folder of the host to bind, read-only, into an Android.
type Mount struct{ Source, Target string }

// Attachment is what an Android's container needs to render.
type Attachment struct {
	// Mode and Node are redroid's gpu_mode (guest, host or venus) and gpu_node.
	Mode, Node string
	// Args are further boot arguments.
	Args    []string
	Devices []string
	Mounts  []Mount
}

// Relays runs one relay for each NVIDIA card that an Android renders on. Like
// the Androids, a relay outlives the daemon, and the next daemon adopts it.
type Relays struct {
	home home.Dir
	mu   sync.Mutex
}

// relay is what is kept of a card's relay from one daemon to the next.
type relay struct {
	Socket   string  `json:"socket"`
	Process  process `json:"process"` // zero if the farm did not start it
	Androids []int   `json:"androids"`
}

// NewRelays returns the relays of a farm. A daemon has one such.
func NewRelays(dir home.Dir) *Relays { return &Relays{home: dir} }

// Attach readies a card, or software rendering if it is nil, for an Android. It
// starts the card's relay if one is needed and none runs, and may be repeated.
func (r *Relays) Attach(ctx context.Context, cfg config.NVIDIA, android int, card *api.GPU) (Attachment, error) {
	switch {
	case card == nil:
		return Attachment{Mode: "guest"}, r.Release(android)
	case !Relayed(*card):
		return Attachment{Mode: "host", Node: card.Node, Devices: []string{card.Node}}, r.Release(android)
	}
	mounts, err := runtimeMounts(cfg)
	if err != nil {
		return Attachment{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	name, all := path.Base(card.Node), r.load()
	err = all.leave(android, name)
	if err == nil {
		err = r.ensure(ctx, cfg, *card, all)
	}
	if err == nil && !slices.Contains(all[name].Androids, android) {
		all[name].Androids = append(all[name].Androids, android)
	}
	if rel := all[name]; rel != nil && len(rel.Androids) == 0 && !rel.Process.alive() {
		delete(all, name)
	}
	if err := cmp.Or(err, r.save(all)); err != nil {
		return Attachment{}, err
	}
	// The folder, since a relay that starts again makes a new socket.
	a := Attachment{Mode: "venus", Mounts: append(mounts, Mount{Source: filepath.Dir(all[name].Socket), Target: "/venus"})}
	if cfg.Debug {
		a.Args = []string{"androidboot.redroid_gpu_debug=1"}
	}
	return a, nil
}

// Release notes that an Android has stopped, and stops a relay that it was the
// last to use. For an Android that used none it does nothing.
func (r *Relays) Release(android int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := r.load()
	if all.of(android) == "" {
		return nil
	}
	return cmp.Or(all.leave(android, ""), r.save(all))
}

// Fault says that the relay which an Android renders through has ended, or returns "".
func (r *Relays) Fault(android int) string {
	all := r.load()
	name := all.of(android)
	if name == "" || all[name].Process == (process{}) || all[name].Process.alive() {
		return ""
	}
	return "the relay to its NVIDIA card has ended, so apps cannot draw until the Android is restarted; see " + r.log(name)
}

// ensure leaves a running relay for a card in all.
func (r *Relays) ensure(ctx context.Context, cfg config.NVIDIA, card api.GPU, all relays) error {
	name := path.Base(card.Node)
	if all[name] == nil {
		all[name] = &relay{}
	}
	// One that runs is never restarted, whatever the settings have become: its Androids would lose their screens.
	rel := all[name]
	if rel.Process.alive() && ready(ctx, rel.Socket) {
		return nil
	}
	if rel.Process.alive() && len(rel.Androids) > 0 {
		return api.Errorf(api.CodeUnavailable, "the relay of %s runs but does not answer at %s; stop the Androids that `sf gpu ls` shows on that card, and start them again", Label(card), rel.Socket)
	}
	if err := rel.Process.stop(); err != nil {
		return err
	}
	rel.Socket, rel.Process = filepath.Join(cfg.SocketDir, name, "vtest.sock"), process{}
	if ready(ctx, rel.Socket) {
		return nil // started by hand, or by another farm
	}
	return start(ctx, cfg, card, rel.Socket, r.log(name), func(p process) error {
		rel.Process = p
		return r.save(all)
	})
}

func (r *Relays) log(name string) string { return filepath.Join(r.home.Logs(), "relay-"+name+".log") }

// relays holds each card's relay by the name of its render node.
type relays map[string]*relay

// of returns the name of the relay that an Android uses, or "".
func (all relays) of(android int) string {
	for name, rel := range all {
		if slices.Contains(rel.Androids, android) {
			return name
		}
	}
	return ""
}

// leave takes an Android off every relay but one, and stops those left unused.
func (all relays) leave(android int, but string) error {
	for name, rel := range all {
		if name == but {
			continue
		}
		if rel.Androids = slices.DeleteFunc(rel.Androids, func(id int) bool { return id == android }); len(rel.Androids) > 0 {
			continue
		}
		ours := rel.Process.alive()
		if err := rel.Process.stop(); err != nil {
			return err
		}
		if ours {
			_ = os.Remove(rel.Socket) // a relay replaces one that is left
		}
		delete(all, name)
	}
	return nil
}

func (r *Relays) file() string { return r.home.Path("run", "relays.json") }

// load takes a damaged record for none: the relays are then found by their
// sockets, and only never stopped.
func (r *Relays) load() relays {
	var all relays
	text, _ := os.ReadFile(r.file())
	if json.Unmarshal(text, &all) != nil || all == nil {
		return relays{}
	}
	for name, rel := range all {
		if rel == nil {
			delete(all, name)
		}
	}
	return all
}

func (r *Relays) save(all relays) error {
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return atomicfile.Write(r.file(), text, 0o600)
}
