package selftest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/superfarm/superfarm/api"
)

// finding is what a check found. Its detail is shared with strangers, so it is
// made only of our own words and of numbers, never of the device's text.
type finding struct {
	status api.CheckStatus
	detail string
	// needless marks a skip that keeps no other check from being tried.
	needless bool
}

// words takes a literal, but not a string variable without a conversion that a reader would notice.
type words string

func ok(format words, numbers ...int) finding   { return find(api.CheckOK, format, numbers) }
func warn(format words, numbers ...int) finding { return find(api.CheckWarn, format, numbers) }
func fail(format words, numbers ...int) finding { return find(api.CheckFail, format, numbers) }
func skip(reason words) finding                 { return find(api.CheckSkip, reason, nil) }

func needless(reason words) finding {
	return finding{status: api.CheckSkip, detail: string(reason), needless: true}
}

func find(status api.CheckStatus, format words, numbers []int) finding {
	args := make([]any, len(numbers))
	for i, n := range numbers {
		args[i] = n
	}
	return finding{status: status, detail: fmt.Sprintf(string(format), args...)}
}

// ownError is an error in our own words, which explain may repeat.
type ownError words

func (e ownError) Error() string { return string(e) }

// reasons rewords the "reason" details of package device.
var reasons = map[string]string{
	"asleep":          "the screen does not turn on",
	"bad_dump":        "uiautomator's dump is damaged or empty",
	"bad_picture":     "the picture does not decode",
	"emoji":           "a character on the screen, such as an emoji, crashes uiautomator",
	"input_denied":    "the Android does not let adb send input",
	"killed":          "uiautomator was killed",
	"locked":          "the lock screen stays",
	"no_field":        "no field has the focus",
	"no_server":       "the UiAutomator2 server cannot be used",
	"text_refused":    "the field takes no text from the server",
	"no_dump":         "uiautomator left no dump",
	"no_picture":      "screencap sent no picture",
	"no_program":      "a program is missing",
	"no_service":      "a system service is missing",
	"not_exported":    "adb may not start the activity",
	"not_idle":        "the screen never stops changing",
	"null_root":       "uiautomator finds no window",
	"other_client":    "another UiAutomation client, such as Appium or Maestro, is running",
	"permission":      "permission was denied",
	"service_refused": "adbd refused the service",
	"storage":         "the storage is full",
	"too_much_output": "the answer never ends",
	"unknown_format":  "the answer is not in a known form",
}

// explain describes an error without its message, which can quote the device.
func explain(err error) finding {
	if own, is := errors.AsType[ownError](err); is {
		return finding{status: api.CheckFail, detail: string(own)}
	}
	e, is := errors.AsType[*api.Error](err)
	switch {
	case errors.Is(err, context.DeadlineExceeded), is && e.Code == api.CodeTimeout:
		return fail("no answer in time")
	case !is:
		return fail("the stream failed")
	case e.Code == api.CodeDeviceUnavailable:
		return fail("the connection was lost")
	}
	reason, _ := e.Detail["reason"].(string)
	facts := []string{strings.ReplaceAll(string(e.Code), "_", " ")}
	if text, known := reasons[reason]; known {
		facts[0] = text
	}
	if code, has := e.Detail["exit_code"].(int); has {
		facts = append(facts, fmt.Sprintf("exit code %d", code))
	}
	// The class of a platform exception says much, and nothing about the owner.
	if class := regexp.MustCompile(`\bjava\.(lang|io)\.[A-Z][A-Za-z]*(Exception|Error)\b`).FindString(e.Message); class != "" {
		facts = append(facts, class)
	}
	return finding{status: api.CheckFail, detail: strings.Join(facts, ", ")}
}
