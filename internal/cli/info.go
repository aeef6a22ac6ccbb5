package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) infoCommand() *cobra.Command {
	var device bool
	cmd := &cobra.Command{
		Use:   "info ID",
		Short: "Describe one Android",
		Example: `sf info 1
sf info 1 --device`,
		RunE: a.online(func(ctx context.Context, args []string) error {
			in, err := a.farm.Instance(ctx, atoi(args[0]))
			if err != nil {
				return err
			}
			if !device {
				return a.answer(in, func() { a.showInstance(in) })
			}
			info, err := a.farm.DeviceInfo(ctx, in.ID)
			if err != nil {
				return err
			}
			return a.answer(info, func() { a.showDevice(in, info) })
		}),
	}
	cmd.Flags().BoolVar(&device, "device", false, "ask the booted Android itself")
	return cmd
}

// facts is a table of names and values that leaves out what is empty.
type facts struct {
	out   *term.Output
	table *term.Table
}

func newFacts(out *term.Output) facts { return facts{out, out.Table()} }

func (f facts) add(name string, value any) {
	if fmt.Sprint(value) != "" {
		f.table.Row(f.out.Paint(term.Dim, name), value)
	}
}

func (f facts) print() { f.out.Print(f.table.Lines()...) }

func (a *app) identify(in api.Instance) facts {
	f := newFacts(a.Out)
	f.add("ID", in.ID)
	f.add("Name", in.Name)
	f.add("State", stateLabel(a.Out, in.State))
	if in.Simulated {
		f.add("Runtime", "simulated (not real Android)")
	} else {
		f.add("Runtime", in.Runtime)
	}
	return f
}

func (a *app) showInstance(in api.Instance) {
	f := a.identify(in)
	f.add("Node", in.Node)
	f.add("Busy with", in.Busy)
	if in.Lease != nil {
		f.add("Lease", tenancyNote(in.Lease))
	}
	f.add("Source", in.Source)
	f.add("Model", in.Model)
	f.add("Android", in.AndroidVersion)
	f.add("Screen", screenLabel(in.Screen))
	f.add("Tags", strings.Join(in.Tags, ","))
	f.add("ADB", in.Serial)
	f.add("Image", in.Image)
	if c := in.Contents; c != nil {
		f.add("Play services", map[bool]string{true: "present", false: "absent"}[c.PlayServices])
		f.add("ARM translator", cmp.Or(c.ARMTranslator, "absent"))
		f.add("Added CAs", cmp.Or(strings.Join(c.CACertificates, "; "), "none"))
	}
	f.add("Data volume", in.DataVolume)
	for _, c := range in.Containers {
		f.add("Container", c.Name+", "+c.State)
	}
	if g := in.GPU; g != nil {
		f.add("Rendering", cmp.Or(strings.TrimSpace(g.Vendor+" "+g.Node), "software"))
	}
	if in.Net != nil {
		f.add("Network", networkLabel(*in.Net))
		f.add("Public address", in.Net.PublicIP)
	}
	for _, r := range in.Reverses {
		f.add("Reverse", fmt.Sprintf("%d to %s", r.Port, r.To))
	}
	f.add("Created", when(in.Created))
	for _, line := range chosen(in.Spec) {
		f.add("Set", line)
	}
	for _, warning := range in.Warnings {
		f.add("Warning", a.Out.Paint(term.Yellow, warning))
	}
	f.add("Last error", a.Out.Paint(term.Red, in.LastError))
	f.print()
}

func networkLabel(net api.NetStatus) string {
	parts := []string{strings.TrimSpace(net.Mode + " " + cmp.Or(net.Profile, net.Gateway, net.Proxy))}
	if net.Tunnel != nil {
		parts = append(parts, cmp.Or(string(net.Tunnel.Fault), string(net.Tunnel.State)))
	}
	if !net.Killswitch && net.Mode != api.NetDirect {
		parts = append(parts, "kill switch off")
	}
	return strings.Join(parts, ", ")
}

// chosen writes what is set in spec as `sf set` takes it, but for the name and tags.
func chosen(spec *api.Spec) []string {
	var values map[string]any
	if data, err := json.Marshal(spec); err != nil || json.Unmarshal(data, &values) != nil {
		return nil
	}
	delete(values, "name")
	delete(values, "tags")
	return assignments("", values)
}

// assignments flattens nested objects into sorted lines of dotted.key=value.
func assignments(prefix string, values map[string]any) []string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if inner, ok := values[key].(map[string]any); ok && len(inner) > 0 {
			lines = append(lines, assignments(prefix+key+".", inner)...)
		} else {
			lines = append(lines, prefix+key+"="+valueText(values[key]))
		}
	}
	return lines
}

func screenLabel(s api.ScreenSize) string {
	if s.Width == 0 {
		return ""
	}
	return fmt.Sprintf("%dx%d, %d dpi", s.Width, s.Height, s.DPI)
}

func (a *app) showDevice(in api.Instance, info api.DeviceInfo) {
	f := a.identify(in)
	f.add("Model", strings.TrimSpace(info.Maker+" "+info.Model))
	if info.SDK > 0 {
		f.add("Android", fmt.Sprintf("%s (API %d)", info.Release, info.SDK))
	}
	f.add("ABIs", strings.Join(info.ABIs, ", "))
	f.add("Serial", info.Serial)
	f.add("Root", info.Root)
	f.add("Screen", screenLabel(info.Screen))
	f.add("Foreground", info.Foreground)
	if info.Battery != nil {
		f.add("Battery", fmt.Sprintf("%d%%", *info.Battery))
	}
	if info.FreeBytes != nil {
		f.add("Free storage", size(*info.FreeBytes))
	}
	f.print()
}
