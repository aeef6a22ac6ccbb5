package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
)

// Run a flow on every Android tagged qa, and say where it failed.
func Example() {
	ctx := context.Background()
	farm, err := client.New("http://127.0.0.1:7700", os.Getenv("SUPERFARM_TOKEN"), client.WithCaller("nightly"))
	if err != nil {
		log.Fatal(err)
	}
	run, err := farm.StartRun(ctx, api.RunRequest{Selector: "tag:qa", Name: "examples/add-note"})
	if err != nil {
		log.Fatal(err)
	}
	run, err = farm.WaitTask(ctx, run.ID, func(t api.Task) {
		fmt.Printf("%d of %d done\n", t.Current, t.Total)
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range run.Failed {
		fmt.Printf("Android %d: %s\n", id, run.Results[id].Detail)
	}
}
