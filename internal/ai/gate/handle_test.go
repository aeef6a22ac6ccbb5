package gate

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
)

func patient(line string) api.CallRequest {
	req := request(line)
	req.Wait = nil
	return req
}

func TestNoCallBlocksPastItsLimit(t *testing.T) {
	with(t, func(r *rig) {
		takes := func(want time.Duration, req api.CallRequest, state api.CallState) api.CallResult {
			t.Helper()
			began := time.Now()
			got := r.expect(r.agent, req, state)
			if took := time.Since(began); took != want {
				t.Errorf("%s took %v, want %v", req.Tool, took, want)
			}
			return got
		}
		takes(maxWait, patient("wipe"), api.CallPending)
		c := takes(maxWait, patient("boot"), api.CallRunning)
		id := `{"task_id":"` + c.Handle + `"`
		takes(0, patient("get_task "+id+"}"), api.CallRunning)
		takes(30*time.Second, patient("wait_for_task "+id+"}"), api.CallRunning)
		takes(maxWait, patient("wait_for_task "+id+`,"timeout_seconds":120}`), api.CallRunning)
		time.AfterFunc(time.Second, func() { r.taskEnds <- struct{}{} })
		if got := takes(time.Second, patient("wait_for_task "+id+"}"), api.CallDone); got.Text != "Booted." || got.Task != "t7" || got.Tool != "boot" {
			t.Errorf("got %+v", got)
		}
		r.collect(c, api.CallDone, "Booted.")

		// A wait of 0 is for people and tasks, not for the deed itself.
		r.collect(takes(maxWait, request("slow"), api.CallRunning), api.CallDone, "At last.")
		r.runs(`get_task {"task_id":"t1"}`)
		r.ran("boot [1]", "slow [1]", "get_task [1]")
	}, "ai.ask_for=destructive")
}

func TestARetryNeverActsTwice(t *testing.T) {
	with(t, func(r *rig) {
		c := r.asks(`wipe {"selector":"1-2","text":"a"}`)
		for _, same := range []string{`wipe {"selector":"1-2","text":"a"}`, `wipe { "text":"a", "selector":"2,1" }`} {
			if again := r.asks(same); again.Handle != c.Handle {
				t.Errorf("%s is a new call", same)
			}
		}
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		r.ran("wipe [1 2] a within []")
		r.do(func() { delete(r.androids, 1); delete(r.androids, 2) }) // so that it could not be prepared again
		r.runs(`wipe {"text":"a","selector":"1-2"}`, "was not made again", "Done.")
		r.ran()

		// The request is cut before its answer.
		cut, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		if _, err := r.Call(cut, r.agent, request(`slow {"selector":"3"}`)); err == nil {
			t.Error("it answered")
		}
		time.Sleep(time.Hour)
		r.runs(`slow {"selector":"3"}`, "was not made again", "At last.")
		r.ran("slow [3]")

		// The control: once the agent has had the result, by the handle or the task, it may do the same again.
		r.runs(`home {"selector":"3"}`)
		r.runs(`home {"selector":"3"}`)
		for range 2 {
			r.expect(r.agent, request(`boot {"selector":"3"}`), api.CallRunning, "t7")
			r.taskEnds <- struct{}{}
			r.expect(r.agent, patient(`wait_for_task {"task_id":"t7"}`), api.CallDone, "Booted.")
		}
		r.ran("home [3]", "home [3]", "boot [3]", "boot [3]")
	}, "ai.ask_for=destructive")
}

func TestASubmittedCallIsOverWhenItHasRun(t *testing.T) {
	with(t, func(r *rig) {
		submit := func() string { return must(r.Submit(r.Context(), r.agent, patient("home")))(t).Approval }
		first, retry := submit(), submit()
		must(r.Approve(r.Context(), r.owner, first, once))(t)
		r.ran("home [1]")
		if next := submit(); first != retry || next == first {
			t.Errorf("got %s, %s and %s", first, retry, next)
		}
	})
}

func TestAwaitHasNoLimitAndTellsOfEachStage(t *testing.T) {
	with(t, func(r *rig) {
		c := r.asks("boot")
		time.AfterFunc(4*time.Minute, func() { _, _ = r.Approve(r.Context(), r.owner, c.Approval, once) })
		time.AfterFunc(time.Hour, func() { r.taskEnds <- struct{}{} })
		var stages []api.CallState
		got := must(r.Await(r.Context(), r.agent, request(""), c.Handle, func(now api.CallResult) { stages = append(stages, now.State) }))(t)
		if got.Text != "Booted." || fmt.Sprint(slices.Compact(stages)) != "[pending running]" {
			t.Errorf("got %+v after %v", got, stages)
		}
		refused(r.Await(r.Context(), r.agent, api.CallRequest{Session: "another"}, c.Handle, nil))(t, api.CodeNotFound, "no call")
	})
}

func TestWhatRunsEndsWithItsToken(t *testing.T) {
	with(t, func(r *rig) {
		c := r.asks("slow")
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		synctest.Wait()
		must(r.authority.RevokeToken(r.Context(), r.owner, "bot"))(t)
		if got := r.card(c).Outcome; got.State != api.CallFailed || got.Detail != "the token bot was revoked" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestOneTokensLimitsAreItsOwn(t *testing.T) {
	with(t, func(r *rig) {
		for i := range maxPending {
			r.asks(fmt.Sprintf(`wipe {"text":"%d"}`, i))
		}
		r.refuses("wipe", "16 requests waiting")
		for i := range 2 * maxEnded {
			r.runs(fmt.Sprintf(`home {"text":"%d"}`, i))
		}
		for i := range 2 * maxSessions {
			req := request("look")
			req.Session = fmt.Sprint(i)
			r.expect(r.agent, req, api.CallDone)
		}
		if a := r.agents[identify(r.agent)]; len(a.sessions) != maxSessions || len(a.sessions["s"].calls) != maxPending {
			t.Errorf("%d sessions are kept", len(a.sessions))
		}
		var last api.CallResult
		for i := range maxRunning {
			last = r.expect(r.agent, request(fmt.Sprintf(`boot {"text":"%d"}`, i)), api.CallRunning)
		}
		r.refuses("home", "32 calls running")
		r.collect(last, api.CallRunning)
		other := r.token("other", api.ScopeAssistant)
		r.expect(other, request("wipe"), api.CallPending)
		r.expect(other, request("home"), api.CallDone)
	}, "ai.ask_for=destructive")
}
