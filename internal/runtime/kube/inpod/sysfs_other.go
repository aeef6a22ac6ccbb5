//go:build !linux

package inpod

func openSysfs() {}
