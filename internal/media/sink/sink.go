// Package sink is the host's end of an Android's camera and microphone: a device
// of v4l2loopback, and a named pipe. Both need Linux.
package sink
