package image

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func TestWorkIsSharedAndEndsWithItsLastRider(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fs flights
		runs, cleaned, results := 0, make(chan struct{}), make(chan error, 3)
		ride := func() (leave func()) {
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, err := fs.share(ctx, "key", nil, func(ctx context.Context, _ Report) (Image, error) {
					runs++
					<-ctx.Done()
					<-cleaned
					return Image{}, ctx.Err()
				})
				results <- err
			}()
			synctest.Wait()
			return func() { cancel(); synctest.Wait() }
		}
		expect := func(when string, wantRuns, wantResults int) {
			t.Helper()
			if synctest.Wait(); runs != wantRuns || len(results) != wantResults {
				t.Errorf("%s it has run %d times, and %d have returned", when, runs, len(results))
			}
		}
		first, second := ride(), ride()
		first()
		expect("with one rider left", 1, 1)
		second()
		ride()
		expect("while it cleans up", 1, 1)
		close(cleaned)
		expect("for the latecomer", 2, 2)
		fs.close()
		for _, want := range []error{context.Canceled, context.Canceled, errClosed} {
			if err := <-results; !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	})
}
