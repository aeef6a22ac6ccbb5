package adb

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// meet shakes hands between our two sides, and returns the key that got in.
func meet(ctx context.Context, options Options, side DeviceSide) (*PublicKey, error) {
	near, far := net.Pipe()
	accept := async(func() (*Host, error) { return Accept(context.Background(), far, side) })
	conn, err := Connect(ctx, near, options)
	host, acceptErr := accept()
	if err != nil || acceptErr != nil {
		return nil, err
	}
	return host.Key(), errors.Join(conn.Close(), host.Close())
}

func TestAuthentication(t *testing.T) {
	keys := testKeys()
	first, second := keys[0].Public(), keys[1].Public()
	synctest.Test(t, func(t *testing.T) {
		prompts := 0
		options := Options{Keys: keys, OnPrompt: func() { prompts++ }}
		if key, err := meet(t.Context(), options, DeviceSide{Keys: trusting(second)}); key != second || prompts != 0 {
			t.Errorf("with the second key trusted: %v, %v, %d prompts", key, err, prompts)
		}

		start := time.Now()
		_, err := meet(t.Context(), options, DeviceSide{Keys: trusting()})
		if !errors.Is(err, ErrUnauthorized) || !strings.Contains(err.Error(), first.Fingerprint()) || prompts != 1 || time.Since(start) != consentTimeout {
			t.Errorf("with no key trusted: %v, %d prompts, after %v", err, prompts, time.Since(start))
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = meet(ctx, options, DeviceSide{Keys: trusting()})
		wantError(t, err, ErrUnauthorized)
		_, err = meet(t.Context(), Options{}, DeviceSide{Keys: trusting(first)})
		wantError(t, err, ErrUnauthorized)

		var consented atomic.Pointer[PublicKey]
		consented.Store(second)
		key, err := meet(t.Context(), Options{Keys: keys[:1]}, DeviceSide{
			Keys:         func() []*PublicKey { return []*PublicKey{consented.Load()} },
			OnUnknownKey: func(key *PublicKey) { time.AfterFunc(time.Minute, func() { consented.Store(key) }) },
		})
		if !key.Equal(first) {
			t.Errorf("with consent after a minute: %v, %v", key, err)
		}
	})
}

func TestConnectToSomethingElse(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(peer)
		want error
		says string
	}{
		"silent":    {func(peer) {}, ErrOffline, "20s"},
		"hangs up":  {func(p peer) { p.Close() }, ErrClosed, "hung up"},
		"web":       {func(p peer) { _, _ = io.WriteString(p, "HTTP/1.1 400 Bad Request\r\n") }, ErrProtocol, "HTTP/1.1 400"},
		"wireless":  {func(p peer) { p.say(cmdTLS, 1<<24, 0, "") }, ErrUnauthorized, "adb pair"},
		"recovery":  {func(p peer) { p.say(cmdConnect, versionCurrent, maxPayload, "recovery::") }, ErrOffline, "recovery"},
		"no room":   {func(p peer) { p.say(cmdConnect, versionCurrent, 0, "device::") }, ErrProtocol, "0 bytes"},
		"odd token": {func(p peer) { p.say(cmdAuth, authToken, 0, "short") }, ErrProtocol, "AUTH"},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, p := pipe(t)
			connect := async(func() (Conn, error) { return Connect(t.Context(), near, Options{}) })
			p.expect(cmdConnect)
			c.act(p)
			if _, err := connect(); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func TestAcceptLimitsStrangers(t *testing.T) {
	trusted, other := testKeys()[0], testKeys()[1]
	sign := func(p peer, key *Key) {
		p.say(cmdAuth, authSignature, 0, string(must(key.sign(p.expect(cmdAuth).data()))))
	}
	for name, c := range map[string]struct {
		act  func(peer)
		want error
	}{
		"signs":  {func(p peer) { sign(p, trusted); p.expect(cmdConnect) }, nil},
		"silent": {func(p peer) { p.expect(cmdAuth) }, ErrOffline},
		"opens":  {func(p peer) { p.expect(cmdAuth); p.say(cmdOpen, 1, 0, "shell:") }, ErrProtocol},
		"large": {func(p peer) {
			p.expect(cmdAuth)
			_ = p.send(cmdAuth, authSignature, 0, make([]byte, minPayload+1))
		}, ErrProtocol},
		"offers a trusted key that it does not hold": {func(p peer) {
			sign(p, other)
			p.expect(cmdAuth)
			p.say(cmdAuth, authPublicKey, 0, trusted.Public().String())
		}, ErrUnauthorized},
		"replays a signature": {func(p peer) {
			signature := must(trusted.sign(p.expect(cmdAuth).data()))
			p.say(cmdAuth, authSignature, 0, "wrong")
			for range maxSignatures {
				p.expect(cmdAuth)
				p.say(cmdAuth, authSignature, 0, string(signature))
			}
		}, ErrUnauthorized},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, p := pipe(t)
			accept := async(func() (*Host, error) { return Accept(t.Context(), near, DeviceSide{Keys: trusting(trusted.Public())}) })
			p.say(cmdConnect, versionCurrent, maxPayload, "host::")
			c.act(p)
			if _, err := accept(); !errors.Is(err, c.want) {
				t.Errorf("%s: %v, want %v", name, err, c.want)
			}
		})
	}
}
