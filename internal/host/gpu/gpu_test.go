//go:build linux

package gpu_test

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/host/gpu"
	ht "github.com/superfarm/superfarm/internal/host/hosttest"
	"github.com/superfarm/superfarm/internal/platform/config"
)

func TestCards(t *testing.T) {
	m := ht.New(t, ht.Intel(), ht.AMD(), ht.NVIDIA(),
		ht.Card("renderD131", "0000:c1:00.0", "1002:15BF", "amdgpu", ht.Files{"mem_info_vram_total": "536870912\n", "hwmon/hwmon4/in1_label": "vddnb\n"}),
		ht.Card("renderD132", "0000:05:00.0", "8086:E20B", "xe", nil),
		ht.Card("", "0000:06:00.0", "10DE:1C82", "", nil),
		ht.Card("", "0000:07:00.0", "1A03:2000", "ast", nil), // a server's console
		ht.Files{
			"/sys/class/drm/renderD133/device/uevent": "DRIVER=virtio_gpu\nMODALIAS=virtio:d00000010v00001AF4\n",
			"/sys/class/drm/renderD134/device/uevent": "DRIVER=panfrost\nOF_NAME=gpu\n",
			"/sys/class/drm/renderD135/device/uevent": "MODALIAS=platform:vgem\n",
			"/sys/class/drm/card0/device/uevent":      "DRIVER=i915\n",
			"/usr/bin/nvidia-smi":                     "#!/bin/sh\n[ \"$1\" = --id=0000:01:00.0 ] && echo 12282\n",
		})
	var got []string
	for _, card := range gpu.Cards(m) {
		got = append(got, fmt.Sprint(card))
	}
	if want := []string{
		"{/dev/dri/renderD128 0000:00:02.0 Intel 8086:a780 intel igpu i915 0}",
		"{/dev/dri/renderD129 0000:03:00.0 AMD 1002:73ff amd dgpu amdgpu 8192}",
		"{/dev/dri/renderD130 0000:01:00.0 NVIDIA GeForce RTX 4070 nvidia dgpu nvidia 12282}",
		"{/dev/dri/renderD131 0000:c1:00.0 AMD 1002:15bf amd igpu amdgpu 512}",
		"{/dev/dri/renderD132 0000:05:00.0 Intel 8086:e20b intel dgpu xe 0}",
		"{/dev/dri/renderD133  virtio_gpu other virtual virtio_gpu 0}",
		"{/dev/dri/renderD134  panfrost other igpu panfrost 0}",
		"{ 0000:06:00.0 NVIDIA 10de:1c82 nvidia dgpu  0}",
	}; !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestFind(t *testing.T) {
	cards := gpu.Cards(ht.New(t, ht.Intel(), ht.Card("renderD129", "0000:c1:00.0", "1002:73FF", "amdgpu", nil)))
	for _, pin := range []string{"/dev/dri/renderD129", " RENDERD129\r\n", "0000:C1:00.0", "c1:00.0", "00000000:C1:00.0", "/dev/dri/by-path/pci-0000:c1:00.0-render"} {
		if card, err := gpu.Find(cards, pin); err != nil || card != cards[1] {
			t.Errorf("%q: %v, %v", pin, card, err)
		}
	}
	for _, pin := range []string{"", ".", "renderD12", "/dev/sda", "0001:c1:00.0", strings.Repeat("x", 1<<16)} {
		if _, err := gpu.Find(cards, pin); err == nil || !strings.Contains(err.Error(), "this host has Intel") || len(err.Error()) > 300 {
			t.Errorf("%.20q: %v", pin, err)
		}
	}
}

// fill assigns n Androids in turn, and returns the last digits of their nodes: "-"
// for software, and the error that stopped it.
func fill(cards []api.GPU, cfg config.GPU, mode, pin string, n int) string {
	var got []string
	load := map[string]int{}
	for range n {
		switch card, err := gpu.Assign(cards, cfg, mode, pin, "", load); {
		case err != nil:
			return strings.Join(append(got, err.Error()), " ")
		case card == nil:
			got = append(got, "-")
		default:
			load[card.Node]++
			got = append(got, strings.TrimPrefix(path.Base(card.Node), "renderD1"))
		}
	}
	return strings.Join(got, " ")
}

func TestAssign(t *testing.T) {
	_, supplied := ht.Supplied(t)
	cards := func(sets ...ht.Files) []api.GPU { return gpu.Cards(ht.New(t, sets...)) }
	all, intel := cards(ht.Intel(), ht.AMD(), ht.NVIDIA()), cards(ht.Intel())
	twins := cards(ht.AMD(), ht.Card("renderD131", "0000:04:00.0", "1002:73FF", "amdgpu", nil))
	xe := cards(ht.Card("renderD128", "0000:00:02.0", "8086:64A0", "xe", nil))
	shares := []string{"gpu.mode=balanced", "gpu.balance.per_igpu=1", "gpu.balance.per_dgpu=2"}
	for name, c := range map[string]struct {
		cards     []api.GPU
		settings  []string
		mode, pin string
		want      string
	}{
		"auto with no card":         {want: "- - - -"},
		"auto takes NVIDIA first":   {cards: all, settings: supplied, want: "30 30 30 30"},
		"but not without a relay":   {cards: all, want: "29 29 29 29"},
		"auto prefers a kind":       {cards: all, settings: append(supplied, "gpu.prefer=igpu"), want: "28 28 28 28"},
		"auto takes the other kind": {cards: intel, want: "28 28 28 28"},
		"auto avoids a new driver":  {cards: xe, want: "- - - -"},
		"which a mode can take":     {cards: xe, mode: "intel", want: "28 28 28 28"},
		"software":                  {cards: all, mode: "software", pin: "renderD128", want: "- - - -"},
		"a kind":                    {cards: all, mode: "igpu", want: "28 28 28 28"},
		"a vendor":                  {cards: all, settings: supplied, mode: "amd", want: "29 29 29 29"},
		"a kind that is absent":     {cards: intel, mode: "dgpu", want: "the GPU mode dgpu finds no card: this host has Intel"},
		"NVIDIA without a relay":    {cards: all, mode: "nvidia", want: "Androids cannot use NVIDIA GeForce RTX 4070 (/dev/dri/renderD130): there is no file"},
		"round robin":               {cards: twins, want: "29 31 29 31"},
		"least instances":           {cards: twins, settings: []string{"gpu.assignment=least-instances"}, want: "29 31 29 31"},
		"first":                     {cards: twins, settings: []string{"gpu.assignment=first"}, want: "29 29 29 29"},
		"balanced overflows":        {cards: all, settings: shares, want: "29 28 29 -"},
		"balanced refuses":          {cards: all, settings: append(shares, "gpu.balance.overflow=refuse"), want: "29 28 29 no card has room"},
		"a pin":                     {cards: all, pin: "00:02.0", want: "28 28 28 28"},
		"the farm's pin":            {cards: all, settings: []string{"gpu.render_node=renderD128"}, want: "28 28 28 28"},
		"yields to an own mode":     {cards: all, settings: []string{"gpu.render_node=renderD128"}, mode: "amd", want: "29 29 29 29"},
		"a pin against the mode":    {cards: all, mode: "amd", pin: "renderD128", want: "the GPU mode is amd, but the pinned card is Intel"},
		"a pin to nothing":          {cards: intel, pin: "renderD140", want: `no card has the render node or PCI address "renderD140"`},
	} {
		before := slices.Clone(c.cards)
		if got := fill(c.cards, ht.Settings(t, c.settings...).GPU, c.mode, c.pin, 4); !strings.HasPrefix(got, c.want) || !slices.Equal(before, c.cards) {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestAnAndroidKeepsItsCardWhileItMay(t *testing.T) {
	cards := gpu.Cards(ht.New(t, ht.Intel(), ht.AMD()))
	intel, amd := cards[0].Node, cards[1].Node
	cfg := ht.Settings(t, "gpu.balance.per_igpu=3").GPU
	for _, c := range []struct {
		mode string
		load int
		want string
	}{{"balanced", 2, intel}, {"balanced", 3, amd}, {"dgpu", 0, amd}} {
		if card, err := gpu.Assign(cards, cfg, c.mode, "", intel, map[string]int{intel: c.load}); err != nil || card.Node != c.want {
			t.Errorf("%+v: %v, %v", c, card, err)
		}
	}
}

func TestBalancedFillsEachShareBeforeItOverflows(t *testing.T) {
	cards := gpu.Cards(ht.New(t, ht.Intel(), ht.AMD()))
	cfg := ht.Settings(t, "gpu.mode=balanced").GPU
	if igpu, dgpu := gpu.Share(cards[0], cfg), gpu.Share(cards[1], cfg); igpu != 8 || dgpu != (8192-1536)/360 {
		t.Errorf("the shares are %d and %d", igpu, dgpu)
	}
	rapid.Check(t, func(t *rapid.T) {
		cfg.Balance.PerIGPU, cfg.Balance.PerDGPU = rapid.IntRange(1, 20).Draw(t, "igpu"), rapid.IntRange(1, 20).Draw(t, "dgpu")
		got := fill(cards, cfg, "", "", cfg.Balance.PerIGPU+cfg.Balance.PerDGPU+1)
		if strings.Count(got, "28") != cfg.Balance.PerIGPU || strings.Count(got, "29") != cfg.Balance.PerDGPU || !strings.HasSuffix(got, "-") {
			t.Fatal(got)
		}
	})
}

func TestSuppliedFiles(t *testing.T) {
	const manifest = `{"ICD": {"library_path": "libGLX_nvidia.so.0"}}`
	for _, c := range []struct {
		files ht.Files
		want  string
	}{
		{nil, ""},
		{ht.Files{"/icd.json": "\ufeff" + manifest + "\r\n"}, ""},
		{ht.Files{"/relay/libexec": ht.Gone}, "virgl_render_server; supply it"},
		{ht.Files{"/runtime/vulkan.virtio.so": ht.Gone, "/runtime/vulkan.virtio.so/x": ""}, "gpu.nvidia.runtime_dir"},
		{ht.Files{"/icd.json": ht.Gone}, "there is no file"},
		{ht.Files{"/icd.json": "{}"}, "cannot be read as the manifest"},
		{ht.Files{"/icd.json": manifest + strings.Repeat(" ", 64<<10)}, "cannot be read as the manifest"},
	} {
		m, settings := ht.Supplied(t)
		ht.Write(t, m, c.files)
		cfg := ht.Settings(t, settings...).GPU.NVIDIA
		if err := errors.Join(gpu.CheckRelay(cfg), gpu.CheckRuntime(cfg), gpu.CheckICD(cfg)); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%v, want %q", err, c.want)
		}
	}
	m, settings := ht.Supplied(t)
	if err := errors.Join(os.Chmod(m.Path("/runtime/gpu_config.sh"), 0o700), gpu.CheckRuntime(ht.Settings(t, settings...).GPU.NVIDIA)); !errors.Is(err, gpu.ErrTooStrict) {
		t.Errorf("a script that Android's users cannot run: %v", err)
	}
}

func TestInHome(t *testing.T) {
	cfg := ht.Settings(t, "gpu.nvidia.relay_dir=mine")
	n := gpu.InHome(cfg, "/srv/sf").GPU.NVIDIA
	if n.RuntimeDir != "/srv/sf/overlays/venus" || n.RelayDir != "/srv/sf/mine" || n.SocketDir != "/run/superfarm/venus" || cfg.GPU.NVIDIA.RuntimeDir != "" {
		t.Errorf("%+v from %+v", n, cfg.GPU.NVIDIA)
	}
}
