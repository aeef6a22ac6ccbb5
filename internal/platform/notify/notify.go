// Package notify raises a notification on the desktop of the user who runs it.
package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// toast is for PowerShell. It shows under PowerShell's own identity, since Windows drops toasts from an unregistered one.
const toast = `$m = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$x = $m::GetTemplateContent('ToastText02')
$t = $x.GetElementsByTagName('text')
[void]$t.Item(0).AppendChild($x.CreateTextNode($env:SF_NOTICE_TITLE))
[void]$t.Item(1).AppendChild($x.CreateTextNode($env:SF_NOTICE_TEXT))
$m::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe').Show([Windows.UI.Notifications.ToastNotification]::new($x))`

// markup keeps a body from being read as markup by the desktop, or as escapes by notify-send.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `\`, `\\`)

// Send shows a title and a text. Neither is ever part of a script.
func Send(ctx context.Context, title, text string) error {
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" && !hasBus() {
		return errors.New("this user has no desktop session")
	}
	argv, env := command(runtime.GOOS, title, text)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), env...), time.Second
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w %.200q", argv[0], err, bytes.TrimSpace(said))
	}
	return nil
}

func command(system, title, text string) (argv, env []string) {
	switch system {
	case "darwin":
		return []string{"osascript", "-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", "--", title, text}, nil
	case "windows":
		return []string{"powershell", "-NoProfile", "-NonInteractive", "-Command", strings.ReplaceAll(toast, "\n", "; ")}, []string{"SF_NOTICE_TITLE=" + title, "SF_NOTICE_TEXT=" + text}
	default:
		// notify-send refuses text that its locale cannot hold, and a service often has none.
		return []string{"notify-send", "--app-name=Super Farm", "--", title, markup.Replace(text)}, []string{"LC_ALL=C.UTF-8"}
	}
}

// hasBus reports whether there is a session bus. Without one, notify-send would try to launch one.
func hasBus() bool {
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		if _, err := os.Stat(filepath.Join(dir, "bus")); err == nil {
			return true
		}
	}
	return os.Getenv("DBUS_SESSION_BUS_ADDRESS") != ""
}
