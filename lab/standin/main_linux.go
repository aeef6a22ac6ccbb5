package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid"
)

// The kernel ends process 1 of a container that calls reboot(2) as if by a signal.
const exitReboot, exitPowerOff = 128 + int(unix.SIGHUP), 128 + int(unix.SIGINT)

func main() {
	log.SetFlags(0)
	log.SetPrefix("standin: ")
	version, err := strconv.Atoi(os.Getenv("STANDIN_ANDROID"))
	if err != nil || os.Getpid() != 1 {
		log.Fatal("this program takes over the network, so it runs only as process 1 of a container that sets STANDIN_ANDROID to a version such as 13")
	}
	// Thirty run at once.
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
	debug.SetGCPercent(50)
	log.Fatal(run(version, readArgs(os.Args[1:], version)))
}

func run(version int, p props) error {
	awaitStop()
	// As init's first stage does. Docker's own /proc/sys is read-only unless the
	// container is privileged. If this is refused, only IPv6 is lost.
	_ = unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	_ = unix.Mount("/system/etc", "/etc", "", unix.MS_BIND, "") // as redroid's does; most of the lab's images have neither
	f, err := readFaults(p)
	if err != nil {
		return err
	}
	f.atBoot()

	booting := f.android
	booting.NeverBoots = true
	config := configOf(version, p)
	config.Faults = booting
	android, err := simdroid.Boot(config)
	if err != nil {
		return err
	}
	if err := os.MkdirAll("/data/system", 0o775); err != nil { // as init.rc does
		return err
	}
	l, err := net.Listen("tcp", ":5555")
	if err != nil {
		return err
	}
	go func() {
		if err := netd(); err != nil {
			log.Printf("netd cannot start, so booting never ends: %v", err)
			return
		}
		time.Sleep(f.boot)
		android.SetFaults(f.android)
		debug.FreeOSMemory()
		if !f.android.NeverBoots {
			log.Printf("simulated Android %d has booted", version)
			f.afterBoot()
		}
	}()
	for {
		conn, err := l.Accept()
		if err != nil {
			return fmt.Errorf("adbd: %w", err)
		}
		go func() { _ = android.ServeConn(context.Background(), conn) }() // the client learns why it ended
	}
}

func configOf(version int, p props) simdroid.Config {
	config := simdroid.Config{
		DataDir: "/data", Version: strconv.Itoa(version), Serial: cmp.Or(p["ro.serialno"], "unknown"), Props: p,
		Width: p.number("ro.boot.redroid_width", 720), Height: p.number("ro.boot.redroid_height", 1280), DPI: p.number("ro.sf.lcd_density", 320),
		// A few of those that Android has, so that there is something to trim.
		SystemPackages: []string{"com.android.bookmarkprovider", "com.android.dreams.basic", "com.android.egg", "com.android.printspooler", "com.android.traceur"},
		Dial:           dialer(p.resolvers()),
		Halt: func(reboot bool) {
			switch {
			case version == 10: // its init is patched to ignore both
			case reboot:
				os.Exit(exitReboot)
			default:
				os.Exit(exitPowerOff)
			}
		},
	}
	if p.secure() {
		config.ReadKeys = readKeys
	}
	return config
}

func readKeys() []*adb.PublicKey {
	var keys []*adb.PublicKey
	for _, file := range []string{"/adb_keys", "/data/misc/adb/adb_keys"} {
		// adbd has given up root by the time it reads them.
		if info, err := os.Stat(file); err != nil || file == "/adb_keys" && info.Mode()&0o004 == 0 {
			continue
		}
		text, _ := os.ReadFile(file)
		for line := range strings.Lines(string(text)) {
			if key, err := adb.ParsePublicKey([]byte(line)); err == nil {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// awaitStop treats SIGTERM as Android's init does: as a request to shut down
// only where init could not reboot the machine itself.
func awaitStop() {
	signal.Ignore(unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	var caps [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &caps[0])
	if err != nil || caps[0].Effective&(1<<unix.CAP_SYS_BOOT) != 0 {
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM)
	go func() {
		<-stop
		os.Exit(0)
	}()
}
