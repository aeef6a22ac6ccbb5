// Package inpod is what sf does inside the farm's pods, besides being their sidecar.
package inpod

import (
	"context"
	"errors"
	"os"

	"github.com/superfarm/superfarm/internal/network/sidecar"
)

// Command is the argument that makes sf call Main with the next.
const Command = "in-pod"

// The jobs. A daemon meets images of other releases, so none may change its meaning.
const (
	Ready   = "ready"   // succeed once the sidecar, or the node's agent, is
	Lend    = "lend"    // copy sf to Lent
	Prepare = "prepare" // in Android's image, write the files that Prepared lists
	Tool    = "tool"    // do one job on a claim for the daemon
	Node    = "node"    // prepare the node, and label it
)

// Program is where the farm's images have sf.
const Program = "/sf"

// Main does a job.
func Main(ctx context.Context, job string) error {
	if os.Getenv("KUBERNETES_SERVICE_HOST") == "" { // which every container of a pod has
		job = ""
	}
	switch job {
	case Ready:
		_, err := os.Stat(sidecar.ReadyFile)
		return err
	case Lend:
		return lend()
	case Prepare:
		openSysfs()
		return prepare("/", Lent, terminationLog)
	case Tool:
		return serveTool(ctx)
	case Node:
		return keepNode(ctx)
	default:
		return errors.New("this command is only for the farm's own pods")
	}
}
