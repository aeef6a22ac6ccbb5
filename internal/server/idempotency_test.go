package server_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/store"
)

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	const key = "Idempotency-Key: k"
	create := func(token, body string) dt.Answer { return f.Raw("POST /api/instances", body, dt.Bearer(token), key) }
	wantAndroids := func(n int) {
		t.Helper()
		if got := len(dt.Must(f.Instances(t.Context(), "all"))(t).Instances); got != n {
			t.Errorf("%d Androids, want %d", got, n)
		}
	}
	edit := func(statement string) {
		f.Halt()
		db := dt.Must(store.Open(t.Context(), f.Home.Database()))(t)
		dt.Must(db.Exec(statement))(t)
		db.Close()
		f.Serve()
	}

	want(t, create(f.Token, `{"count":-1}`), 422, "count") // a refusal leaves the key free
	answers := make([]dt.Answer, 8)
	var wg sync.WaitGroup
	for i := range answers {
		wg.Go(func() { answers[i] = create(f.Token, createOne) })
	}
	wg.Wait()
	f.Restarted()
	replays := 0
	for _, answer := range append(answers, create(f.Token, createOne)) {
		if want(t, answer, 201, answers[0].Body); answer.Header.Get("Idempotency-Replayed") == "true" {
			replays++
		}
	}
	if wantAndroids(1); replays != len(answers) {
		t.Errorf("%d replays", replays)
	}
	want(t, create(f.Token, `{"runtime":"sim","count":2}`), 422, "idempotency_key_reused")

	other, _ := f.As(api.ScopeOperate, "")
	want(t, create(other.Token, createOne), 201, `"id":2`)

	edit(`UPDATE idempotency SET status = 0`) // as a daemon killed in the act leaves it
	want(t, create(f.Token, createOne), 409, "may have taken effect")
	wantAndroids(2)
	edit(`UPDATE idempotency SET expires = 1`)
	want(t, create(f.Token, createOne), 201, `"id":3`)
}

func TestIdempotencyCoversTasksAndUploads(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	for range 2 {
		f.Done(f.Idempotent("a").Shell(t.Context(), dt.Command(1, "sh", "-c", "echo once >> /sdcard/count")))
	}
	if got := f.Sh(1, "cat /sdcard/count"); got != "once\n" {
		t.Errorf("got %q", got)
	}
	push := func(text string) (api.Task, error) {
		return f.Idempotent("b").Push(t.Context(), "1", dt.File("f", text), client.PushOptions{})
	}
	if first, again := f.Done(push("same")), f.Done(push("same")); first.ID != again.ID {
		t.Errorf("pushed as %s and %s", first.ID, again.ID)
	}
	dt.Refused(push("else"))(t, api.CodeIdempotencyReused, "new key")

	form := func(boundary, text string) dt.Answer {
		body := "--" + boundary + "\r\nContent-Disposition: form-data; name=file; filename=f\r\n\r\n" + text + "\r\n--" + boundary + "--\r\n"
		return f.Raw("POST /api/files/push?selector=1", body, dt.Bearer(f.Token), "Idempotency-Key: c", "Content-Type: multipart/form-data; boundary="+boundary)
	}
	long := strings.Repeat("text", 50_000)
	want(t, form("another-boundary", long), 202, "")
	if got := form("boundary-2", long); got.Header.Get("Idempotency-Replayed") != "true" {
		t.Errorf("the same form again: %+v", got)
	}
	want(t, form("boundary-2", long+"!"), 422, "idempotency_key_reused")
}
