// Package wire is what the daemon and the bridge say to each other: one line of
// JSON for each message, and one connection for each task.
//
//	daemon: Hello
//	bridge: Welcome
//	daemon: a File for each that the agent gets, then Start
//	bridge: Events and Asks, each of which gets an Answer
//	bridge: a File for each that the agent changed, then End
//
// The bridge may send an End with an error at any point. To hang up cancels the task.
package wire

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net"
	"sync"

	"github.com/superfarm/superfarm/api"
)

// Version changes when an older side could misread a message.
const Version = 1

// The limits of one task.
const (
	MaxFiles   = 10_000
	MaxBytes   = 64 << 20
	MaxChanges = 200

	maxLine = 8 << 20 // a file, however JSON spells it
)

// KeyFile returns where the bridge keeps the key of its socket. Any user may read that:
// it tells the daemon from an agent, which has the bridge's user id, and is confined.
func KeyFile(socket string) string { return socket + ".key" }

// Message has one field set.
type Message struct {
	Hello   *Hello          `json:"hello,omitempty"`
	Welcome *Welcome        `json:"welcome,omitempty"`
	File    *File           `json:"file,omitempty"`
	Start   *Start          `json:"start,omitempty"`
	Event   *api.AgentEvent `json:"event,omitempty"`
	Ask     *Ask            `json:"ask,omitempty"`
	Answer  *Answer         `json:"answer,omitempty"`
	End     *End            `json:"end,omitempty"`
}

// Hello opens a connection.
type Hello struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
}

// Welcome lists the agents.
type Welcome struct {
	Agents []api.BridgeAgent `json:"agents"`
}

// File is a text file, by its path in the agent's copy.
type File struct {
	Path    string `json:"path"`
	Text    string `json:"text"`
	Deleted bool   `json:"deleted,omitempty"`
}

// Start names an agent of the list. Nothing in it becomes part of a command line.
type Start struct {
	Agent  string `json:"agent"`
	Prompt string `json:"prompt"`
}

// Ask is an agent's request for permission. Without a Kind, it withdraws the one of that ID.
type Ask struct {
	ID     int    `json:"id"`
	Kind   string `json:"kind,omitempty"`
	Title  string `json:"title,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Answer is the verdict on an Ask.
type Answer struct {
	ID      int  `json:"id"`
	Allowed bool `json:"allowed"`
}

// End is the bridge's last word.
type End struct {
	Error *api.Error `json:"error,omitempty"`
}

// Conn is one end of a connection. Many may send at once, and one may receive.
type Conn struct {
	net.Conn
	lines *bufio.Scanner
	mu    sync.Mutex
}

// New speaks the protocol on conn.
func New(conn net.Conn) *Conn {
	lines := bufio.NewScanner(conn)
	lines.Buffer(nil, maxLine)
	return &Conn{Conn: conn, lines: lines}
}

// Send writes a message.
func (c *Conn) Send(m Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return json.NewEncoder(c.Conn).Encode(m)
}

// Receive reads a message.
func (c *Conn) Receive() (m Message, err error) {
	if !c.lines.Scan() {
		return m, cmp.Or(c.lines.Err(), io.ErrUnexpectedEOF)
	}
	err = json.Unmarshal(c.lines.Bytes(), &m)
	return m, err
}
