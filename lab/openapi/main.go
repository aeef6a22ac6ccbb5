// Openapi prints the API's description without a daemon, for the panel's types.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/superfarm/superfarm/internal/server"
)

func main() {
	if err := json.NewEncoder(os.Stdout).Encode(server.New(server.Options{Metrics: server.NewMetrics()}).OpenAPI()); err != nil {
		log.Fatal(err)
	}
}
