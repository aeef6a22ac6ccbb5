//go:build unix

package setup

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestPlan(t *testing.T) {
	type files = map[string]string
	nvidia := files{"/usr/bin/nvidia-smi": ""}
	socketDir := func(dir string) func(*Settings) { return func(s *Settings) { s.SocketDir = dir } }
	for _, c := range []struct {
		name, step string
		files      files
		change     func(*Settings)
		want       string
	}{
		{"no binderfs", "binder", nil, nil, `pending; modprobe binder_linux devices=binder1,\S+,binder96; chmod 0666 /dev/binder1 .* /dev/binder96; # .* 32 running at once`},
		{"binderfs in a module", "binder", files{kernelConf: "CONFIG_ANDROID_BINDERFS=m"}, nil, `pending; modprobe binder_linux devices=binder,hwbinder,vndbinder`},
		{"binderfs at hand", "binder", files{"/proc/filesystems": "nodev\tbinder"}, nil, `done`},
		{"few device numbers", "binder", files{"/proc/sys/kernel/osrelease": "5.10.0", "/lib/modules/5.10.0/modules.dep": "binder_linux.ko:"}, nil, `pending; modprobe \S+ \S+,binder42; .*`},
		{"closed nodes", "binder", files{"/dev/binder1": "", "/dev/binder2": "", "/dev/binder3": ""}, nil, `pending; chmod 0666 /dev/binder1 /dev/binder2 /dev/binder3; # .*`},
		{"loaded with one node", "binder", files{"/proc/modules": "binder_linux 1 0", "/dev/binder": ""}, nil, `blocked; # .*reboot.*`},
		{"no binder", "binder", files{modulesDep: "kernel/tun.ko:"}, nil, `blocked; # .*has no binder.*linux-image.*`},
		{"no modprobe", "modules", files{"/usr/bin/modprobe": gone}, nil, `blocked; # the program modprobe is not installed.*`},
		{"only unloaded modules", "modules", nil, nil, `pending; modprobe -a tun xt_bpf`},
		{"only low limits", "limits", nil, nil, `pending; /proc/sys/fs/inotify/max_user_instances=8192; /proc/sys/kernel/pid_max=4194304`},
		{"a limit past int64", "limits", files{"/proc/sys/fs/file-max": "18446744073709551615", "/proc/sys/fs/inotify": gone, "/proc/sys/kernel/pid_max": gone}, nil, `done`},
		{"Android's pid_max", "limits", files{"/proc/sys/kernel/pid_max": "65535"}, nil, `pending; \S+=8192; # kernel.pid_max stays.*`},
		{"ksm", "ksm", nil, nil, `pending; /sys/kernel/mm/ksm/run=1`},
		{"ksm off", "ksm", nil, func(s *Settings) { s.KSM = false }, `absent`},
		{"no ksm", "ksm", files{"/sys/kernel/mm": gone}, nil, `blocked; # .*no KSM.*`},
		{"swappiness 0", "swappiness", nil, func(s *Settings) { s.Swappiness = 0 }, `pending; /proc/sys/vm/swappiness=0`},
		{"swappiness left", "swappiness", nil, func(s *Settings) { s.Swappiness = -1 }, `absent`},
		{"zram", "zram", nil, nil, `pending; modprobe zram; /sys/block/zram0/comp_algorithm=zstd; /sys/block/zram0/disksize=4096M; mkswap /dev/zram0; swapon --priority 100 /dev/zram0`},
		{"zram0 has data", "zram", files{"/sys/block/zram0/disksize": "4096", "/sys/block/zram1/disksize": "0"}, nil, `pending; [^0]*zram1/disksize=4096M; mkswap /dev/zram1; swapon .*zram1`},
		{"all zram has data", "zram", files{"/sys/block/zram0/disksize": "4096", "/proc/modules": "zram 1 0"}, nil, `blocked; # .*another use.*`},
		{"zram in use", "zram", files{"/proc/swaps": "/dev/zram0 partition"}, nil, `done; # .*`},
		{"unknown algorithm", "zram", files{"/sys/block/zram0/disksize": "0", "/sys/block/zram0/comp_algorithm": "lzo [lz4]"}, nil, `blocked; # .*one of lzo, lz4`},
		{"no NVIDIA", "relay", nil, nil, `absent`},
		{"NVIDIA", "relay", nvidia, nil, `pending; install -d -m 0700 -o \d+ /run/superfarm/venus`},
		{"the user's folder", "relay", files{"/usr/bin/nvidia-smi": "", "/run/superfarm/venus/x": ""}, nil, `done`},
		{"a file in its place", "relay", files{"/usr/bin/nvidia-smi": "", "/run/superfarm/venus": ""}, nil, `blocked; # .*not a folder.*`},
		{"a folder of the system", "relay", nvidia, socketDir("/etc"), `done; # .*`},
		{"a way out", "relay", nvidia, socketDir("/run/superfarm/../../etc"), `done; # .*`},
		{"below the user's folder", "relay", nvidia, socketDir("/run/superfarm/venus/link"), `done; # .*`},
		{"blank modprobe, no record", "restore", files{"/proc/sys/kernel/modprobe": "\n"}, nil, `pending; /proc/sys/kernel/modprobe=/usr/bin/modprobe`},
		{"no systemd", "boot", files{"/run/systemd": gone}, nil, `blocked; # .*does not run systemd.*`},
	} {
		t.Run(c.name, func(t *testing.T) {
			settings := everything()
			if c.change != nil {
				c.change(&settings)
			}
			got := summary(stepOf(Plan(debian(t, c.files).Machine, settings, "/home/ann/sf"), c.step))
			if !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func (r *rig) files() map[string]string {
	all := map[string]string{}
	r.must(filepath.WalkDir(r.Root, func(path string, entry fs.DirEntry, err error) error {
		if name := strings.TrimPrefix(path, r.Root); err == nil && !entry.IsDir() {
			all[name] = r.Text(name)
		}
		return err
	}))
	return all
}

func TestApplyDoesWhatThePlanSaysAndNoMore(t *testing.T) {
	r := debian(t, nil)
	want := r.files()
	plan := Plan(r.Machine, defaults(), "/home/ann/sf")
	if !maps.Equal(want, r.files()) {
		t.Fatal("the plan changed the machine")
	}
	var commands []string
	for _, step := range plan.Steps {
		for _, a := range step.Actions {
			if a.Command != nil {
				commands = append(commands, strings.Join(a.Command, " "))
			} else {
				want[a.File] = strings.TrimSpace(a.Text + values(r.Machine, a.From))
			}
		}
	}
	done := Apply(t.Context(), r.Machine, r.run, plan)
	if diff := cmp.Diff(want, r.files()) + cmp.Diff(commands, r.commands); diff != "" || len(commands) == 0 {
		t.Error(diff)
	}
	if done.Count(Applied) != plan.Count(Pending) {
		t.Errorf("got %+v", done)
	}
}

func TestApplyCarriesOnPastAFailure(t *testing.T) {
	r := debian(t, nil)
	plan := Plan(r.Machine, everything(), "")
	r.failing = "binder_linux"
	r.write(map[string]string{"/proc/sys/fs/inotify": gone})
	done := Apply(t.Context(), r.Machine, r.run, plan)

	if binder := stepOf(done, "binder"); binder.Status != Failed || binder.Note != "it broke" {
		t.Errorf("binder: %+v", binder)
	}
	if slices.ContainsFunc(r.commands, func(c string) bool { return strings.Contains(c, "chmod") }) {
		t.Error("a step went on after its first command failed")
	}
	if stepOf(done, "limits").Status != Failed || r.Text("/proc/sys/kernel/pid_max") != "4194304" {
		t.Error("one limit that failed was not reported, or held up the next")
	}
	if stepOf(done, "modules").Status != Applied || r.Text("/proc/sys/vm/swappiness") != "100" {
		t.Error("later steps were not taken")
	}
}

func TestApplyStopsWhenInterrupted(t *testing.T) {
	r := debian(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if done := Apply(ctx, r.Machine, r.run, Plan(r.Machine, everything(), "")); done.Count(Applied, Failed) > 0 || r.commands != nil {
		t.Errorf("ran %q", r.commands)
	}
}

func TestRestoreUndoesOnlyWhatAndroidWrites(t *testing.T) {
	r := debian(t, nil)
	apply := func() { Apply(t.Context(), r.Machine, r.run, Plan(r.Machine, defaults(), "")) }
	apply()
	r.write(map[string]string{"/proc/sys/kernel/modprobe": "\n", "/proc/sys/kernel/sysrq": "0", "/proc/sys/vm/overcommit_memory": "2"})
	apply()
	for file, want := range map[string]string{"kernel/modprobe": "/sbin/modprobe", "kernel/sysrq": "438", "vm/overcommit_memory": "2"} {
		if got := r.Text("/proc/sys/" + file); got != want {
			t.Errorf("%s is %q, want %q", file, got, want)
		}
	}
	again := Plan(r.Machine, defaults(), "")
	for _, id := range []string{"restore", "record", "limits"} {
		if step := stepOf(again, id); step.Status != Done {
			t.Errorf("%s is still %s", id, summary(step))
		}
	}
}

func TestBootRunsOnlyRootsOwnCopy(t *testing.T) {
	r := debian(t, map[string]string{"/home/ann/sf": "version 1"})
	boot := func(s Settings) Step { return stepOf(Plan(r.Machine, s, r.Path("/home/ann/sf")), "boot") }
	Apply(t.Context(), r.Machine, r.run, Report{Steps: []Step{boot(defaults())}})
	if unit := r.Text(BootUnit); !strings.Contains(unit, "ExecStart="+bootProgram+" ") || strings.Contains(unit, "/home") {
		t.Errorf("the unit is:\n%s", unit)
	}
	if !strings.HasSuffix(r.Text(bootOptions), ",binder96") {
		t.Errorf("the module's options are %q", r.Text(bootOptions))
	}
	r.write(map[string]string{bootProgram: "version 1", bootLink: ""}) // what the commands did
	if step := boot(defaults()); step.Status != Done {
		t.Errorf("a second time: %s", summary(step))
	}
	if step := summary(boot(everything())); !strings.Contains(step, BootUnit) || strings.Contains(step, "install -D") {
		t.Errorf("with other settings: %s", step)
	}
	r.write(map[string]string{"/home/ann/sf": "version 2"})
	if step := summary(boot(defaults())); !strings.Contains(step, "install -D") {
		t.Errorf("after an upgrade: %s", step)
	}
	r.must(os.Chmod(r.Path("/usr/local"), 0o775))
	if step := boot(defaults()); step.Status != Blocked || !strings.Contains(step.Note, "go-w /usr/local`") {
		t.Errorf("in a folder that a group may write to: %s", summary(step))
	}
}

func TestSettingsSurviveTheWayToRoot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := everything()
		want.SocketDir, want.Swappiness = rapid.String().Draw(t, "dir"), rapid.IntRange(-1, 200).Draw(t, "swappiness")
		if got, err := ParseSettings(want.String()); got != want || err != nil {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

var badSettings = []string{
	``, `[]`, `{"run":"x"}`, `{"owner":-1}`, `{"swappiness":201}`, `{"zram":{"size_percent":0}}`,
	`{"zram":{"algorithm":""}}`, `{"zram":{"algorithm":"a b"}}`, `{"zram":{"algorithm":"a\nb"}}`,
}

func TestRootRefusesBadSettings(t *testing.T) {
	for _, text := range badSettings {
		if got, err := ParseSettings(text); err == nil {
			t.Errorf("%s gave %v", text, got)
		}
	}
}

func FuzzParseSettings(f *testing.F) {
	for _, text := range append(badSettings, everything().String()) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := ParseSettings(text); err == nil && strings.Count(bootUnit(s), "\n") != strings.Count(bootUnit(defaults()), "\n") {
			t.Errorf("%q adds a line to the unit", text)
		}
	})
}
