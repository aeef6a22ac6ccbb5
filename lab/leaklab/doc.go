// Package leaklab has what a test of the kill switch needs, whatever runs the
// sidecar: probes from Android's network, and ways to break the sidecar's.
package leaklab
