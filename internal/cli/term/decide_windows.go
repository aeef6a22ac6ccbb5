package term

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// readable waits for a console's next event. That need not be a key, and the read then waits for one.
func readable(f *os.File, patience time.Duration) bool {
	event, err := windows.WaitForSingleObject(windows.Handle(f.Fd()), uint32(patience.Milliseconds()))
	return err != nil || event == windows.WAIT_OBJECT_0
}

func discardInput(f *os.File) { _ = windows.FlushConsoleInputBuffer(windows.Handle(f.Fd())) }
