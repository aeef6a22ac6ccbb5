package admin

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// TrustedKey is an ADB key and the caller who holds it.
type TrustedKey struct {
	Public *adb.PublicKey
	Caller *auth.Caller
	Owner  bool
}

func (k TrustedKey) view() api.ADBKey {
	return api.ADBKey{Grant: k.Caller.Grant(), Fingerprint: k.Public.Fingerprint(), Owner: k.Owner}
}

// TrustedKeys returns the keys that stock adb may use, the owner's first. Some
// may have expired.
func (s *Service) TrustedKeys() []TrustedKey {
	var keys []TrustedKey
	if public := s.ownerKey(); public != nil {
		keys = append(keys, TrustedKey{Public: public, Caller: auth.OwnerKey(), Owner: true})
	}
	for _, stored := range s.Authority.Keys() {
		if key, err := trusted(stored); err == nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func trusted(stored auth.Key) (TrustedKey, error) {
	public, err := adb.ParsePublicKey([]byte(stored.Public))
	return TrustedKey{Public: public, Caller: stored.Caller}, err
}

// ownerKey is read each time, because adb makes the key when it first runs,
// which may be after the daemon started.
func (s *Service) ownerKey() *adb.PublicKey {
	if s.OwnerKeyFile == "" {
		return nil
	}
	if text, err := os.ReadFile(s.OwnerKeyFile + ".pub"); err == nil {
		public, _ := adb.ParsePublicKey(text)
		return public
	}
	// Some versions of adb keep only the private half.
	text, _ := os.ReadFile(s.OwnerKeyFile)
	if private, err := adb.ParseKey(text); err == nil {
		return private.Public()
	}
	return nil
}

// Keys lists the trusted ADB keys.
func (s *Service) Keys(caller *auth.Caller) (api.ADBKeyList, error) {
	list := api.ADBKeyList{Keys: []api.ADBKey{}}
	if err := caller.Require(api.ScopeAdmin, "list ADB keys"); err != nil {
		return list, err
	}
	for _, key := range s.TrustedKeys() {
		list.Keys = append(list.Keys, key.view())
	}
	return list, nil
}

var notInName = regexp.MustCompile(`^[^A-Za-z0-9]+|[^A-Za-z0-9_.@-]+`)

// Trust lets an ADB key use the farm's ADB ports.
func (s *Service) Trust(ctx context.Context, caller *auth.Caller, req api.TrustRequest) (api.ADBKey, error) {
	scope := api.ScopeAdmin
	if req.Androids != "" {
		scope = api.ScopeOperate
	}
	terms, err := s.Terms(caller, req.Name, cmp.Or(req.Scope, scope), req.Androids, cmp.Or(req.TTL, never))
	if err != nil {
		return api.ADBKey{}, err
	}
	public, err := adb.ParsePublicKey([]byte(req.Key))
	if err != nil {
		return api.ADBKey{}, api.Errorf(api.CodeValidation, "key: %w; give the file ~/.android/adbkey.pub of whoever is to connect", err)
	}
	if owner := s.ownerKey(); owner != nil && owner.Equal(public) {
		return api.ADBKey{}, api.Errorf(api.CodeConflict, "that is the key of the daemon's own user, which is always trusted")
	}
	if terms.Name == "" {
		terms.Name = s.nameFor(public)
	}
	public.Comment = ""
	defer s.Events.Changed(api.TopicTokens)
	stored, err := s.Authority.TrustKey(ctx, caller, public.String(), terms)
	if err != nil {
		return api.ADBKey{}, err
	}
	return TrustedKey{Public: public, Caller: stored.Caller}.view(), nil
}

// nameFor names a key after its comment. Those repeat, as in root@localhost, so
// a second one gets the start of its fingerprint too.
func (s *Service) nameFor(public *adb.PublicKey) string {
	name := notInName.ReplaceAllString(public.Comment, "")
	name = cmp.Or(name[:min(len(name), 48)], "key")
	for _, key := range s.TrustedKeys() {
		if strings.EqualFold(key.Caller.Grant().Name, name) {
			return name + "-" + strings.ToLower(strings.ReplaceAll(public.Fingerprint(), ":", ""))[:6]
		}
	}
	return name
}

// Untrust removes an ADB key and cuts its connections.
func (s *Service) Untrust(ctx context.Context, caller *auth.Caller, name string) (api.ADBKey, error) {
	if name == auth.OwnerName && caller.Has(api.ScopeAdmin) {
		return api.ADBKey{}, api.Errorf(api.CodeRefused, "the key of the daemon's own user is always trusted; to replace it, delete %s and its .pub, run adb again, and restart the daemon", s.OwnerKeyFile)
	}
	defer s.Events.Changed(api.TopicTokens)
	stored, err := s.Authority.UntrustKey(ctx, caller, name)
	if err != nil {
		return api.ADBKey{}, err
	}
	key, err := trusted(stored)
	if err != nil {
		return api.ADBKey{}, err
	}
	return key.view(), nil
}
