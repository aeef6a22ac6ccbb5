package adb

import (
	"fmt"
	"io"
	"strconv"
)

// The adb server's protocol, which adbd's reverse service borrows, is made of
// the words OKAY and FAIL and of strings led by their length in four hex digits.

func counted(text string) string {
	text = text[:min(len(text), 0xffff)]
	return fmt.Sprintf("%04x%s", len(text), text)
}

// readCounted returns io.EOF if the input ends before the string starts.
func readCounted(r io.Reader) (string, error) {
	var digits [4]byte
	if _, err := io.ReadFull(r, digits[:]); err == io.EOF {
		return "", err
	} else if err != nil {
		return "", cutShort(err)
	}
	size, err := strconv.ParseUint(string(digits[:]), 16, 16)
	if err != nil {
		return "", errorf(ErrProtocol, "expected a length, got %q", digits[:])
	}
	text := make([]byte, size)
	_, err = io.ReadFull(r, text)
	return string(text), cutShort(err)
}

// failError is the reason that followed a FAIL.
type failError string

func (e failError) Error() string { return printable(string(e)) }

// readStatus returns nil for OKAY and a failError for FAIL.
func readStatus(r io.Reader) error {
	var word [4]byte
	if _, err := io.ReadFull(r, word[:]); err != nil {
		return cutShort(err)
	}
	switch string(word[:]) {
	case "OKAY":
		return nil
	case "FAIL":
		reason, err := readCounted(r)
		if err != nil {
			return cutShort(err)
		}
		return failError(reason)
	}
	return errorf(ErrProtocol, "expected OKAY or FAIL, got %q", word[:])
}
