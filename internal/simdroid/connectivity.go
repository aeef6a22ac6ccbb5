package simdroid

import "context"

// connectivityService is ConnectivityService's shell command, as far as airplane mode goes.
func (s *system) connectivityService(_ context.Context, r *request) error {
	if r.verb != "airplane-mode" {
		return errUnknownCommand
	}
	switch r.optional() {
	case "enable":
		return s.putSettings("global/airplane_mode_on", "1")
	case "disable":
		return s.putSettings("global/airplane_mode_on", "0")
	case "":
		r.Printf("%s\n", map[bool]string{true: "enabled", false: "disabled"}[s.Setting("global", "airplane_mode_on") == "1"])
		return nil
	}
	r.Printf("Connectivity service commands:\n  help\n    Print this help text.\n" +
		"  airplane-mode [enable|disable]\n    Turn airplane mode on or off.\n  airplane-mode\n    Get airplane mode.\n")
	return exitError(255)
}
