//go:build !linux

// Command hostguest is a helper of the Linux guest.
package main

import "log"

func main() { log.Fatal("hostguest runs only in the Linux guest") }
