package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
)

// settings is the part of an Android's spec that an agent can name. The farm checks the values.
type settings struct {
	Name        string   `json:"name,omitempty"`
	GPUMode     string   `json:"gpu_mode,omitempty"`
	CPUs        *float64 `json:"cpus,omitempty"`
	MemoryMB    *int     `json:"memory_mb,omitempty"`
	NetworkMode string   `json:"network_mode,omitempty" enum:"direct,vpn,gateway,proxy,none"`
	VPNProfile  string   `json:"vpn_profile,omitempty"`
	Gateway     string   `json:"gateway,omitempty"`
	Tags        []string `json:"tags,omitzero" joined:""`
	Width       *int     `json:"width,omitempty"`
	Height      *int     `json:"height,omitempty"`
	DPI         *int     `json:"dpi,omitempty"`
	FPS         *int     `json:"fps,omitempty"`
	Autostart   *bool    `json:"autostart,omitempty"`
}

// tidy gives each value the spelling that the farm will.
func (s *settings) tidy() {
	s.Name, s.GPUMode = strings.TrimSpace(s.Name), strings.ToLower(s.GPUMode)
	for i, tag := range s.Tags {
		s.Tags[i] = strings.ToLower(strings.TrimSpace(tag))
	}
}

func (s settings) spec() api.Spec {
	return api.Spec{
		Name: s.Name, Tags: s.Tags, GPUMode: s.GPUMode, Width: s.Width, Height: s.Height, DPI: s.DPI, FPS: s.FPS, Autostart: s.Autostart != nil && *s.Autostart,
		Resources: api.ResourceSpec{CPUs: s.CPUs, MemoryMB: s.MemoryMB},
		Network:   api.NetworkSpec{Mode: s.NetworkMode, VPNProfile: s.VPNProfile, Gateway: s.Gateway},
	}
}

func settingsOf(spec api.Spec) settings {
	return settings{
		GPUMode: spec.GPUMode, CPUs: spec.Resources.CPUs, MemoryMB: spec.Resources.MemoryMB, FPS: spec.FPS, Autostart: &spec.Autostart,
		NetworkMode: spec.Network.Mode, VPNProfile: spec.Network.VPNProfile, Gateway: spec.Network.Gateway,
	}
}

func (s settings) patch() (patch map[string]any, err error) {
	text, err := json.Marshal(s.spec())
	if err := cmp.Or(err, json.Unmarshal(text, &patch)); err != nil {
		return nil, err
	}
	// A spec leaves these out when they are empty, and a patch must not.
	if s.Autostart != nil {
		patch["autostart"] = *s.Autostart
	}
	if s.Tags != nil {
		patch["tags"] = s.Tags
	}
	return patch, nil
}

// String lists those that are set, as in name="qa", cpus=2.
func (s settings) String() string {
	var parts []string
	for field, value := range reflect.ValueOf(s).Fields() {
		if value.IsZero() {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if value.Kind() == reflect.Pointer {
			parts = append(parts, fmt.Sprintf("%s=%v", name, value.Elem()))
		} else {
			parts = append(parts, fmt.Sprintf("%s=%q", name, value))
		}
	}
	return strings.Join(parts, ", ")
}

type createArgs struct {
	Count          int    `json:"count" default:"1" range:"1..1000"`
	AndroidVersion string `json:"android_version,omitempty"`
	settings
}

func (d *Deps) createAndroids(_ context.Context, env tool.Env, a *createArgs) (*tool.Action, error) {
	a.tidy()
	cfg := d.Config().Android
	req := api.CreateRequest{Count: a.Count, Runtime: cfg.Runtime, Template: a.spec()}
	req.Template.AndroidVersion = cmp.Or(a.AndroidVersion, cfg.DefaultVersion)
	if err := d.Farm.VetCreate(env.Caller, req); err != nil {
		return nil, err
	}
	summary, chosen := fmt.Sprintf("Create %d new %s", a.Count, plural(a.Count, "Android", "Androids")), a.String()
	if a.AndroidVersion != "" {
		chosen = strings.TrimSuffix(fmt.Sprintf("android_version=%q, %s", a.AndroidVersion, chosen), ", ")
	}
	if chosen != "" {
		summary += " (" + chosen + ")"
	}
	action := act(summary, nil, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		made, err := d.Farm.Create(ctx, env.Caller, req)
		var ids []int
		var lines []string
		for _, in := range made {
			ids, lines = append(ids, in.ID), append(append(lines, androidLine(in)), in.Warnings...)
		}
		text := fmt.Sprintf("Created %d, not yet started. start_androids with the selector %q starts %s.", len(made), ranges(ids), plural(len(made), "it", "them"))
		return tool.Result{Text: text, Device: strings.Join(lines[:min(len(lines), 20)], "\n")}, err
	})
	action.Admin = farm.TakesAdmin(req.Template)
	return action, nil
}

type setArgs struct {
	one
	settings
}

func (d *Deps) setAndroid(_ context.Context, env tool.Env, a *setArgs) (*tool.Action, error) {
	a.tidy()
	chosen, err := d.chooseOne(env, a.ID)
	if err != nil {
		return nil, err
	}
	req := api.BulkPatchRequest{Selector: frozen(chosen)}
	if req.Patch, err = a.patch(); err != nil {
		return nil, err
	}
	if len(req.Patch) == 0 {
		return nil, api.Errorf(api.CodeValidation, "nothing is to be changed; give a setting besides id, such as name or tags")
	}
	if err := d.Farm.VetSet(env.Caller, req); err != nil {
		return nil, err
	}
	action := act(fmt.Sprintf("Change Android %d (%s)", a.ID, a.settings), chosen, func(ctx context.Context, env tool.Env) (tool.Result, error) {
		if err := d.present(env, chosen); err != nil {
			return tool.Result{}, err
		}
		changed, err := d.Farm.Set(ctx, env.Caller, req)
		var lines []string
		for _, in := range changed {
			lines = append(append(lines, androidLine(in)), in.Warnings...)
		}
		text := fmt.Sprintf("Android %d is changed. Its name, tags and autostart apply at once, and the rest at its next start or restart_androids.", a.ID)
		return tool.Result{Text: text, Device: strings.Join(lines, "\n")}, err
	})
	action.Admin = farm.TakesAdmin(a.spec())
	return action, nil
}
