package task

import (
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// Each is for actions too quick to be worth a task: it does one on all the
// Androids at once, and returns when each has its result.
func Each(androids []int, do func(android int) (detail string, err error)) api.Results {
	results := make([]api.Result, len(androids))
	var wg sync.WaitGroup
	for i, id := range androids {
		wg.Go(func() {
			results[i] = failure.Result(failure.Contain(func() (string, error) { return do(id) }))
		})
	}
	wg.Wait()

	all := api.Results{Results: map[int]api.Result{}, Failed: []int{}}
	for i, id := range androids {
		if all.Results[id] = results[i]; !results[i].OK {
			all.Failed = append(all.Failed, id)
		}
	}
	return all
}
