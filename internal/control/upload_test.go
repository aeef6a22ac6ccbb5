package control_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

// stalledPush sends half of a push. Calling the result sends rest and returns the answer.
func stalledPush(t *testing.T, f *dt.Farm, token, selector string) (finish func(rest string) string) {
	t.Helper()
	conn := dt.Must(net.Dial("tcp", strings.TrimPrefix(f.URL(), "http://")))(t)
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST /api/files/push?selector=%s&filename=f HTTP/1.1\r\nHost: localhost\r\n%s\r\nContent-Length: 8\r\n\r\nhalf", selector, dt.Bearer(token))
	dt.Eventually(t, "the push has begun", func() bool {
		return len(dt.Must(os.ReadDir(f.Home.Path("run", "uploads")))(t))+len(dt.Must(f.Tasks(t.Context(), true, 0))(t).Tasks) > 0
	})
	return func(rest string) string {
		fmt.Fprint(conn, rest)
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		return string(dt.Must(io.ReadAll(resp.Body))(t))
	}
}

func TestAnUploadEndsWithItsTokenOrItsTask(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	for _, selector := range []string{"1", "1,2"} {
		operator, _ := f.As(api.ScopeOperate, "")
		finish := stalledPush(t, f, operator.Token, selector)
		dt.Must(f.RevokeToken(t.Context(), operator.Name))(t)
		if got := finish(""); !strings.Contains(got, "revoked") {
			t.Errorf("%s: %s", selector, got)
		}
		dt.Eventually(t, "its task has ended", func() bool { return len(dt.Must(f.Tasks(t.Context(), true, 0))(t).Tasks) == 0 })
	}
	finish := stalledPush(t, f, f.Token, "1")
	dt.Must(f.CancelTask(t.Context(), dt.Must(f.Tasks(t.Context(), true, 0))(t).Tasks[0].ID))(t)
	if got := finish(""); !strings.Contains(got, `"state":"cancelled"`) {
		t.Errorf("got %s", got)
	}
}

func TestAnUploadSparesTheNextHolderOfAnID(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(2)
	finish := stalledPush(t, f, f.Token, "1,2")
	f.Do(api.ActionDelete, "2")
	f.Boot(1)
	finish("rest")
	got := f.Ended(dt.Must(f.Tasks(t.Context(), false, 1))(t).Tasks[0], nil)
	if !got.Results[1].OK || got.Results[2].Detail != "Android 2 was deleted" {
		t.Errorf("got %+v", got.Results)
	}
}
