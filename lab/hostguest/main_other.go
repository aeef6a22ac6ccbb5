//go:build !linux

package main

import "log"

func main() { log.Fatal("hostguest runs only in the Linux guest") }
