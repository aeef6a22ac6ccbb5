package failure

import (
	"fmt"
	"runtime/debug"
)

// PanicError is a panic that Contain stopped.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("a fault in sf, which is worth reporting: %v", e.Value)
}

// Contain turns a panic in do into an error. It goes around code that reads
// what a device sent, so that one device cannot bring down the daemon under all
// the others.
func Contain[T any](do func() (T, error)) (_ T, err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &PanicError{Value: v, Stack: debug.Stack()}
		}
	}()
	return do()
}
