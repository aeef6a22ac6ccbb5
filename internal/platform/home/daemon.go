package home

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	lockPatience = 10 * time.Second
	lockRetry    = 2 * time.Millisecond
	maxInfoBytes = 64 << 10
)

// DaemonInfo tells commands where the home's daemon listens.
type DaemonInfo struct {
	URL string `json:"url"`
	PID int    `json:"pid"`
	// Cert is the path of the TLS certificate to pin.
	Cert string `json:"cert,omitempty"`
}

func (d Dir) lockFile() string { return d.Path("run", "daemon.lock") }
func (d Dir) infoFile() string { return d.Path("run", "daemon.json") }

// Lock makes the calling process the home's one daemon, until it calls release
// or ends in any way. If there already is one, or the home is a newer release's,
// the error has the code conflict.
func (d Dir) Lock() (release func(), err error) {
	if err := d.CheckVersion(); err != nil {
		return nil, err
	}
	if err := d.Create(); err != nil {
		return nil, err
	}
	// The daemon holds the lock exclusively; DaemonRunning shares it for an
	// instant. Only the first is a reason to give up.
	lock := flock.New(d.lockFile())
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(lockRetry) {
		locked, err := lock.TryLock()
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot lock the farm home: %w", err)
		case locked:
			d.RemoveDaemonInfo() // what a killed daemon left
			return func() { lock.Close() }, nil
		case d.DaemonRunning():
			return nil, d.occupied()
		case time.Now().After(deadline):
			return nil, api.Errorf(api.CodeConflict, "another program holds %s; stop it, or use another --home", d.lockFile())
		}
	}
}

func (d Dir) occupied() error {
	who := "it is starting or stopping"
	if info, err := d.ReadDaemonInfo(); err == nil {
		who = fmt.Sprintf("pid %d, at %s", info.PID, info.URL)
	}
	return api.Errorf(api.CodeConflict, "a daemon is already running for %s (%s); use that one, stop it, or use another --home", d, who)
}

// DaemonRunning reports whether a process holds the home's lock. It creates nothing.
func (d Dir) DaemonRunning() bool {
	lock := flock.New(d.lockFile(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	locked, err := lock.TryRLock()
	return err == nil && !locked
}

// WriteDaemonInfo records where the daemon listens.
func (d Dir) WriteDaemonInfo(info DaemonInfo) error {
	data, err := json.Marshal(info)
	if err != nil {
		return err
	}
	if err := d.Create(); err != nil {
		return err
	}
	return atomicfile.Write(d.infoFile(), append(data, '\n'), privateFile)
}

// ReadDaemonInfo returns what the daemon last recorded, or an error that is
// fs.ErrNotExist. A killed daemon leaves its record, and another program may
// have its port by now: ask DaemonRunning before sending a token there.
func (d Dir) ReadDaemonInfo() (DaemonInfo, error) {
	data, err := textfile.ReadFile(d.infoFile(), maxInfoBytes)
	if err != nil {
		return DaemonInfo{}, err
	}
	var info DaemonInfo
	if err := json.Unmarshal(data, &info); err != nil || info.URL == "" {
		return DaemonInfo{}, fmt.Errorf("%s is damaged; restart the daemon to have it written again", d.infoFile())
	}
	return info, nil
}

// RemoveDaemonInfo removes the daemon's record. One that cannot be removed does
// no harm, since the lock is what says whether a daemon runs.
func (d Dir) RemoveDaemonInfo() { os.Remove(d.infoFile()) }
