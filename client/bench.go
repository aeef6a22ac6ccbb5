package client

import (
	"context"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// StartBench starts the task that measures the Pilot. recordings is a zip of
// DroidTask recordings, or the zero value. r.Wrong is sent as it is, also if it is 0.
func (c *Client) StartBench(ctx context.Context, r api.BenchRequest, recordings Upload) (api.Task, error) {
	var contenders []string
	for _, contender := range r.Contenders {
		contenders = append(contenders, string(contender))
	}
	q := query{
		"model": r.Model, "apps": strings.Join(r.Apps, ","), "goals": strings.Join(r.Goals, ","), "sample": r.Sample, "seed": r.Seed,
		"runs": r.Runs, "sessions": r.Sessions, "contenders": strings.Join(contenders, ","), "check": r.Check,
		"wrong": strconv.FormatFloat(r.Wrong, 'f', -1, 64), "parallel": r.Parallel,
	}
	return task(upload[api.TaskAnswer](ctx, c, "/api/ai/bench", q, recordings))
}

// Bench returns what a bench has found so far, without its first so many runs.
func (c *Client) Bench(ctx context.Context, taskID string, from int) (api.Bench, error) {
	return get[api.Bench](ctx, c, "/api/ai/bench/"+segment(taskID), query{"from": from})
}
