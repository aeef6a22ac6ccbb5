// Openapi prints what a daemon serves as /api/openapi.json, for the panel's types.
package main

import (
	"log"
	"os"

	"github.com/superfarm/superfarm/internal/server"
)

func main() {
	text, err := server.New(server.Options{Metrics: server.NewMetrics()}).Document()
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		log.Fatal(err)
	}
}
