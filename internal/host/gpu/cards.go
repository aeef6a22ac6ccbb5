// Package gpu finds the host's graphics cards, chooses one for each Android, and
// runs the relays through which Androids reach NVIDIA's.
package gpu

import (
	"cmp"
	"context"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host"
)

// Cards returns the machine's cards, by render node, and after them those of
// Intel, AMD and NVIDIA that have no node.
func Cards(m host.Machine) []api.GPU {
	var cards []api.GPU
	for _, node := range m.List("/sys/class/drm", "renderD*") {
		// Without a driver it is vgem or the like, which renders nothing.
		if card := describe(m, node+"/device"); card.Driver != "" && card.Driver != "faux_driver" {
			card.Node = "/dev/dri/" + path.Base(node)
			cards = append(cards, card)
		}
	}
	for _, device := range m.List("/sys/bus/pci/devices", "*") {
		listed := slices.ContainsFunc(cards, func(c api.GPU) bool { return c.PCI == path.Base(device) })
		if !listed && strings.HasPrefix(m.Text(device+"/class"), "0x03") {
			if card := describe(m, device); card.Vendor != "other" {
				cards = append(cards, card)
			}
		}
	}
	return cards
}

// describe reads a device's folder in sysfs.
func describe(m host.Machine, device string) api.GPU {
	event := m.Fields(device+"/uevent", "=")
	id := strings.ToLower(event["PCI_ID"])
	card := api.GPU{PCI: event["PCI_SLOT_NAME"], Driver: event["DRIVER"], Kind: "dgpu"}
	switch vendor, _, _ := strings.Cut(id, ":"); vendor {
	case "8086":
		card.Vendor, card.Name = "intel", "Intel "+id
		if strings.Contains(card.PCI, ":00:02.") {
			card.Kind = "igpu"
		}
	case "1002":
		card.Vendor, card.Name = "amd", cmp.Or(m.Text(device+"/product_name"), "AMD "+id)
		bytes, _ := m.Number(device + "/mem_info_vram_total")
		card.VRAMMB = int(bytes >> 20)
		// Only a processor's own graphics have a northbridge voltage.
		for _, monitor := range m.List(device+"/hwmon", "hwmon*") {
			if m.Text(monitor+"/in1_label") == "vddnb" {
				card.Kind = "igpu"
			}
		}
	case "10de":
		card.Vendor, card.Name = "nvidia", cmp.Or(nvidiaFacts(m, card)["Model"], "NVIDIA "+id)
		if Relayed(card) {
			card.VRAMMB = nvidiaMemory(m, card.PCI)
		}
	default:
		card.Vendor, card.Name, card.Kind = "other", card.Driver, "virtual"
		if id == "" && !strings.HasPrefix(card.Driver, "virtio") {
			card.Kind = "igpu" // part of a system on a chip
		}
	}
	return card
}

// Relayed reports whether Androids reach a card through a relay, and not by its
// render node: Android cannot load NVIDIA's own driver.
func Relayed(card api.GPU) bool { return card.Driver == "nvidia" }

func nvidiaFacts(m host.Machine, card api.GPU) map[string]string {
	return m.Fields("/proc/driver/nvidia/gpus/"+card.PCI+"/information", ":")
}

// nvidiaSizes holds a func() int for each card. Only nvidia-smi tells a card's
// memory, and it can take seconds, so it is asked once.
var nvidiaSizes sync.Map

func nvidiaMemory(m host.Machine, pci string) int {
	program := m.Program("nvidia-smi")
	if program == "" {
		return 0
	}
	size, _ := nvidiaSizes.LoadOrStore(m.Path(pci), sync.OnceValue(func() int {
		ctx, cancel := context.WithTimeout(context.Background(), 4*time.Second)
		defer cancel()
		cmd := exec.CommandContext(ctx, m.Path(program), "--id="+pci, "--query-gpu=memory.total", "--format=csv,noheader,nounits")
		cmd.WaitDelay = time.Second
		out, _ := cmd.Output()
		mb, _ := strconv.Atoi(strings.TrimSpace(string(out)))
		return mb
	}))
	return size.(func() int)()
}

// Find returns the card that a pin names: a render node, with or without its
// folder, or a PCI address as lspci, nvidia-smi or /dev/dri/by-path gives it.
func Find(cards []api.GPU, pin string) (api.GPU, error) {
	name := path.Base(strings.ToLower(strings.TrimSpace(pin)))
	name = strings.TrimSuffix(strings.TrimPrefix(name, "pci-"), "-render")
	if strings.Count(name, ":") == 1 {
		name = "0000:" + name
	}
	for _, card := range cards {
		if card.Node != "" && strings.EqualFold(path.Base(card.Node), name) || card.PCI != "" && (name == card.PCI || name == "0000"+card.PCI) {
			return card, nil
		}
	}
	return api.GPU{}, api.Errorf(api.CodeUnavailable, "no card has the render node or PCI address %.64q; %s", pin, inventory(cards))
}

// Label names a card for people.
func Label(card api.GPU) string { return card.Name + " (" + cmp.Or(card.Node, card.PCI) + ")" }

func inventory(cards []api.GPU) string {
	if len(cards) == 0 {
		return "this host has no graphics card"
	}
	labels := make([]string, len(cards))
	for i, card := range cards {
		labels[i] = Label(card)
	}
	return "this host has " + strings.Join(labels, ", ")
}
