package backup

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
)

// safeSpec returns what may be taken of a spec from elsewhere, and the names of
// the fields that were not. It lists what it takes, so a new field is dropped.
func (s *Service) safeSpec(ctx context.Context, theirs api.Spec) (safe api.Spec, dropped []string) {
	network, device := theirs.Network, theirs.Device
	safe = api.Spec{
		Name: theirs.Name, Tags: theirs.Tags, Notes: theirs.Notes, AndroidVersion: theirs.AndroidVersion,
		Width: theirs.Width, Height: theirs.Height, DPI: theirs.DPI, FPS: theirs.FPS, GPUMode: theirs.GPUMode, Camera: theirs.Camera,
		Resources: api.ResourceSpec{
			CPUs: theirs.Resources.CPUs, MemoryMB: theirs.Resources.MemoryMB, MemorySwapMB: theirs.Resources.MemorySwapMB, CPUSet: theirs.Resources.CPUSet,
		},
		Network: api.NetworkSpec{Mode: network.Mode, VPNProfile: network.VPNProfile, Gateway: network.Gateway},
		Device: api.DeviceSpec{
			Profile: device.Profile, AndroidID: device.AndroidID, Serial: device.Serial, Locale: device.Locale, Timezone: device.Timezone, Geo: device.Geo,
		},
		Sim: api.SimSpec{Faults: theirs.Sim.Faults},
	}
	if network.Killswitch != nil && *network.Killswitch {
		safe.Network.Killswitch = network.Killswitch
	}
	// Their proxy would be sent this farm's password. Without it there is no way out.
	if network.Proxy != "" && (network.Mode == "" || network.Mode == api.NetProxy) {
		safe.Network.Mode = api.NetNone
	}
	if theirs.Image != "" && s.opts.Images.Has(ctx, theirs.Image) {
		safe.Image = theirs.Image
	}
	return safe, farm.ChangedFields(theirs, safe)
}

// foreignUID stands in for a uid from elsewhere. It is the same at each restore,
// and cannot be made that of an Android whose data or backups are here.
func (s *Service) foreignUID(theirs string) string {
	h := hmac.New(sha256.New, s.key)
	h.Write([]byte("superfarm restored uid\n" + theirs))
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// withNetwork calls add with a spec and, if this farm cannot give it the way out
// that it had, with the mode none: never with a direct connection instead.
// FarmNetwork is the setting network.mode where the spec was backed up.
func (s *Service) withNetwork(spec api.Spec, runtime, farmNetwork string, add func(api.Spec) error) (offline string, err error) {
	n := spec.Network
	switch followed := n.Mode+n.VPNProfile+n.Gateway+n.Proxy == ""; {
	case followed && s.opts.Farm.Routes(runtime) && farmNetwork != api.NetDirect && farmNetwork != s.opts.Config().Network.Mode:
		offline = fmt.Sprintf("it followed network.mode=%.20s, which this farm does not have", farmNetwork)
	default:
		if err = add(spec); err == nil || n.Mode == api.NetNone {
			return "", err
		}
		offline = err.Error()
	}
	spec.Network.Mode = api.NetNone
	if again := add(spec); again != nil {
		return "", again
	}
	return "its network is none, because " + offline, nil
}
