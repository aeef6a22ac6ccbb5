package device

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uia2"
)

const (
	// supplyTimeout leaves room for a slow download, and for a person to answer a phone's prompt.
	supplyTimeout = 10 * time.Minute
	// afterRejection keeps such a prompt from coming back in the middle of every flow.
	afterRejection = time.Hour
)

// installedLines print, for each of the server's APKs, where it is installed and its hash.
func installedLines() []string {
	var lines []string
	for _, apk := range uia2.APKs() {
		lines = append(lines, `f=$(pm path `+apk.Package+`) && echo "$f" && sha256sum "${f#package:}"`)
	}
	return lines
}

// unpinned returns the APKs that are missing, or are not the pinned ones. One
// that is part of the system's image is trusted as the image is.
func unpinned(answers []string) []uia2.APK {
	var lacking []uia2.APK
	for i, apk := range uia2.APKs() {
		path, _ := field(answers[i], "package:/")
		partition, _, _ := strings.Cut(path, "/")
		if _, same := field(answers[i], apk.SHA256); !same && !slices.Contains([]string{"system", "system_ext", "product", "vendor"}, partition) {
			lacking = append(lacking, apk)
		}
	}
	return lacking
}

// supply is the fetching and installing of the server, which no reading waits for.
type supply struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // once done
}

func (s *supply) pending() error {
	return &noServerError{cause: errors.New("it is being installed"), supply: s}
}

func (d *Device) startSupply(lacking []uia2.APK) error {
	if d.options.Helper == nil {
		return d.backOff(errors.New("it is not installed"))
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), supplyTimeout, fmt.Errorf("it was not installed within %s", supplyTimeout))
	s := &supply{cancel: cancel, done: make(chan struct{})}
	own := &Device{opener: d.own, shared: d.shared}
	go func() {
		defer close(s.done)
		defer cancel()
		if s.err = own.installServer(ctx, lacking); errors.Is(s.err, context.Canceled) {
			s.err = errors.New("its install was interrupted; try again")
		}
	}()
	d.supply = s
	return s.pending()
}

// collectSupply takes note of a supply that has ended.
func (s *shared) collectSupply() {
	if s.supply == nil {
		return
	}
	select {
	case <-s.supply.done:
	default:
		return
	}
	if s.supply.err == nil {
		s.retryAt = time.Time{}
	} else if _ = s.backOff(s.supply.err); rejection(s.supply.err) != "" {
		s.retryAt = time.Now().Add(afterRejection)
	}
	s.supply = nil
}

func (s *shared) stopSupply() {
	if s.supply != nil {
		s.supply.cancel()
		<-s.supply.done
		s.supply = nil
	}
}

func (d *Device) installServer(ctx context.Context, lacking []uia2.APK) error {
	for _, apk := range lacking {
		err := d.installAPK(ctx, apk)
		if code := rejection(err); code == "INSTALL_FAILED_UPDATE_INCOMPATIBLE" || code == "INSTALL_FAILED_VERSION_DOWNGRADE" {
			if err = d.do(ctx, command("remove another build of it", "pm", "uninstall", apk.Package)); err == nil {
				err = d.installAPK(ctx, apk)
			}
		}
		if err != nil {
			return err
		}
	}
	installed, _, err := d.sections(ctx, "look for the server", installedLines()...)
	if err != nil {
		return err
	}
	if still := unpinned(installed); len(still) > 0 {
		return fmt.Errorf("%s was installed, but the Android's sha256sum does not find the pinned file there", still[0].Package)
	}
	return nil
}

// rejection returns the code with which Android refused an install, or "".
func rejection(err error) (code string) {
	if e, ok := errors.AsType[*api.Error](err); ok {
		code, _ = e.Detail["install_code"].(string)
	}
	return code
}

func (d *Device) installAPK(ctx context.Context, apk uia2.APK) error {
	file, err := d.options.Helper(ctx, apk.File)
	if err != nil {
		return err
	}
	defer file.Close()
	// An install would end a session that someone has begun during the download.
	if _, err := d.vacate(ctx, false); err != nil {
		return err
	}
	return d.Install(ctx, file, apk.Size, InstallOptions{Downgrade: true})
}
