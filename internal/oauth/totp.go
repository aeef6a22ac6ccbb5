package oauth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"image/color"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/boombuler/barcode/qr"
	"github.com/pquerna/otp/hotp"
	"github.com/pquerna/otp/totp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

const (
	seedFile     = "totp-seed"
	maxSeedBytes = 4 << 10
	stepSeconds  = 30
	enrolLife    = 10 * time.Minute
	// After maxMisses wrong codes in a row, each try must wait for missPause.
	maxMisses = 5
	missPause = 5 * time.Minute
)

// seed is what the file holds.
type seed struct {
	Secret string    `json:"secret"`
	Since  time.Time `json:"since"`
	// Step is that of the last code that was accepted.
	Step int64 `json:"step"`
}

type totpState struct {
	enrolling api.TOTPEnrolment
	misses    int
	missed    time.Time
}

// TOTP says whether consent takes a code.
func (s *Service) TOTP(caller *auth.Caller) (api.TOTPState, error) {
	if err := caller.Require(api.ScopeAdmin, "manage TOTP"); err != nil {
		return api.TOTPState{}, err
	}
	enrolled, err := s.readSeed()
	if enrolled == nil {
		return api.TOTPState{}, err
	}
	return api.TOTPState{Enrolled: true, Since: enrolled.Since}, nil
}

// EnrolTOTP makes a seed. Until ConfirmTOTP it is in memory only, and changes nothing.
func (s *Service) EnrolTOTP(caller *auth.Caller) (none api.TOTPEnrolment, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch state, err := s.TOTP(caller); {
	case err != nil:
		return none, err
	case state.Enrolled:
		return none, api.Errorf(api.CodeConflict, "TOTP is set up already; remove it first, with `sf mcp totp rm`")
	}
	farm := strings.ReplaceAll(s.Admin.Config.Current().FarmName, ":", " ")
	key, err := totp.Generate(totp.GenerateOpts{Issuer: "Super Farm", AccountName: cmp.Or(farm, auth.OwnerName), Period: stepSeconds})
	if err != nil {
		return none, err
	}
	rows, err := qrRows(key.URL())
	if err != nil {
		return none, err
	}
	s.totp.enrolling = api.TOTPEnrolment{Secret: key.Secret(), URI: key.URL(), QR: rows, Expires: store.Now().Add(enrolLife)}
	return s.totp.enrolling, nil
}

// ConfirmTOTP stores the new seed, if the code shows that an app has it.
func (s *Service) ConfirmTOTP(caller *auth.Caller, code string) (api.TOTPState, error) {
	if err := caller.Require(api.ScopeAdmin, "manage TOTP"); err != nil {
		return api.TOTPState{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !time.Now().Before(s.totp.enrolling.Expires) {
		return api.TOTPState{}, api.Errorf(api.CodeConflict, "no enrolment waits for a code; begin one with `sf mcp totp enrol`")
	}
	if err := s.spend(seed{Secret: s.totp.enrolling.Secret, Since: store.Now()}, code); err != nil {
		return api.TOTPState{}, err
	}
	s.totp = totpState{}
	s.Admin.Events.Changed(api.TopicTokens)
	return s.TOTP(caller)
}

// RemoveTOTP forgets the seed. It takes no code, since it is the way out for who has lost the app.
func (s *Service) RemoveTOTP(caller *auth.Caller) (api.TOTPState, error) {
	if err := caller.Require(api.ScopeAdmin, "manage TOTP"); err != nil {
		return api.TOTPState{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Remove(s.seedPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return api.TOTPState{}, err
	}
	s.totp = totpState{}
	s.Admin.Events.Changed(api.TopicTokens)
	return api.TOTPState{}, nil
}

// secondFactor passes if no seed is enrolled, or code is a fresh one of it. It needs s.mu.
func (s *Service) secondFactor(code string) error {
	enrolled, err := s.readSeed()
	if enrolled == nil {
		return err
	}
	return s.spend(*enrolled, code)
}

// spend accepts a code of this half minute or one beside it, and stores that it is used.
func (s *Service) spend(key seed, code string) error {
	if wait := missPause - time.Since(s.totp.missed); s.totp.misses >= maxMisses && wait > 0 {
		return api.Errorf(api.CodeRateLimited, "too many wrong codes; try again in %s", wait.Round(time.Second))
	}
	now := time.Now().Unix() / stepSeconds
	for step := now + 1; step >= now-1; step-- {
		if !hotp.Validate(strings.ReplaceAll(code, " ", ""), uint64(step), key.Secret) {
			continue
		}
		if step <= key.Step {
			return api.Errorf(api.CodeValidation, "that code has been used; wait for the app's next one")
		}
		key.Step, s.totp.misses = step, 0
		data, err := json.Marshal(key)
		if err != nil {
			return err
		}
		return atomicfile.Write(s.seedPath(), data, 0o600)
	}
	s.totp.misses, s.totp.missed = s.totp.misses+1, time.Now()
	return api.Errorf(api.CodeValidation, "that is not the code that the authenticator app shows now; if it is, check both clocks")
}

func (s *Service) seedPath() string { return s.Home.Path("secrets", seedFile) }

// readSeed returns nil and no error only if none is enrolled: a damaged file shuts consent.
func (s *Service) readSeed() (*seed, error) {
	data, err := textfile.ReadFile(s.seedPath(), maxSeedBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var key seed
	if err != nil || json.Unmarshal(data, &key) != nil || key.Secret == "" {
		return nil, api.Errorf(api.CodeConflict, "secrets/%s cannot be read; run `sf mcp totp rm`, and enrol again", seedFile)
	}
	return &key, nil
}

func qrRows(text string) ([]string, error) {
	code, err := qr.Encode(text, qr.M, qr.Auto)
	if err != nil {
		return nil, fmt.Errorf("cannot draw the QR code: %w", err)
	}
	rows := make([]string, code.Bounds().Dy())
	for y := range rows {
		row := make([]byte, code.Bounds().Dx())
		for x := range row {
			if row[x] = '0'; color.GrayModel.Convert(code.At(x, y)) == (color.Gray{}) {
				row[x] = '1'
			}
		}
		rows[y] = string(row)
	}
	return rows, nil
}
