package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

const valuesPath = "/api/automation/values"

func sharedValuePath(name string) string { return valuesPath + "/shared/" + segment(name) }
func ownValuesPath(id int) string        { return valuesPath + "/instances/" + strconv.Itoa(id) }
func poolPath(name string) string        { return valuesPath + "/pools/" + segment(name) }

// Values lists the shared values, those of each Android, and the pools.
func (c *Client) Values(ctx context.Context) (api.ValueList, error) {
	return get[api.ValueList](ctx, c, valuesPath, nil)
}

// SetValue stores a value that the runs on every Android can read.
func (c *Client) SetValue(ctx context.Context, name, value string) (api.Value, error) {
	return send[api.Value](ctx, c, http.MethodPut, sharedValuePath(name), api.ValueRequest{Value: value})
}

// RemoveValue deletes a shared value.
func (c *Client) RemoveValue(ctx context.Context, name string) (api.Value, error) {
	return send[api.Value](ctx, c, http.MethodDelete, sharedValuePath(name), nil)
}

// InstanceValues lists the values of one Android.
func (c *Client) InstanceValues(ctx context.Context, id int) (api.InstanceValues, error) {
	return get[api.InstanceValues](ctx, c, ownValuesPath(id), nil)
}

// SetInstanceValue stores a value of one Android, which hides a shared one of that name.
func (c *Client) SetInstanceValue(ctx context.Context, id int, name, value string) (api.Value, error) {
	return send[api.Value](ctx, c, http.MethodPut, ownValuesPath(id)+"/"+segment(name), api.ValueRequest{Value: value})
}

// RemoveInstanceValue deletes a value of one Android.
func (c *Client) RemoveInstanceValue(ctx context.Context, id int, name string) (api.Value, error) {
	return send[api.Value](ctx, c, http.MethodDelete, ownValuesPath(id)+"/"+segment(name), nil)
}

// Pools lists the pools.
func (c *Client) Pools(ctx context.Context) (api.PoolList, error) {
	return get[api.PoolList](ctx, c, valuesPath+"/pools", nil)
}

// Pool counts the lines of a pool.
func (c *Client) Pool(ctx context.Context, name string) (api.Pool, error) {
	return get[api.Pool](ctx, c, poolPath(name), nil)
}

// AddToPool adds lines to a pool, but for those that it holds or has issued. Many
// lines take several requests; if one fails, it is safe to add them all again.
func (c *Client) AddToPool(ctx context.Context, name string, lines []string) (sum api.PoolAddition, err error) {
	// JSON can make a text six times as long, and a body's limit is 4 MiB.
	const batchBytes = 512 << 10
	if lines, err = api.PoolLines(lines); err != nil {
		return sum, err
	}
	for len(lines) > 0 {
		n := 0
		for size := 0; n < min(len(lines), api.MaxPoolBatch) && size < batchBytes; n++ {
			size += len(lines[n])
		}
		part, err := post[api.PoolAddition](ctx, c, poolPath(name), api.PoolRequest{Lines: lines[:n]})
		if err != nil {
			return sum, err
		}
		sum = api.PoolAddition{Pool: part.Pool, Added: sum.Added + part.Added, Duplicates: sum.Duplicates + part.Duplicates, Spent: sum.Spent + part.Spent}
		// An idempotency key stands for one request.
		lines, c = lines[n:], c.Idempotent("")
	}
	return sum, nil
}

// RemovePool deletes a pool. With forget, the lines that it has issued can be added again.
func (c *Client) RemovePool(ctx context.Context, name string, forget bool) (api.PoolRemoval, error) {
	return call[api.PoolRemoval](ctx, c, request{method: http.MethodDelete, path: poolPath(name), query: query{"forget": forget}})
}
