package server_test

import (
	"net/http"
	"testing"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestAFarmBackupNeedsNoBody(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	if got := f.Raw("POST /api/backups/farm", "", dt.Bearer(f.Token)); got.Status != http.StatusAccepted {
		t.Fatalf("got %+v", got)
	}
	dt.Eventually(t, "it is made", func() bool { return len(dt.Must(f.Backups(t.Context(), ""))(t).Backups) == 1 })
}
