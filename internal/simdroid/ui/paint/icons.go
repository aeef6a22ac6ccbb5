package paint

import (
	"image"
	"image/color"
	"image/draw"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/exp/shiny/iconvg"
	"golang.org/x/exp/shiny/materialdesign/icons"
)

// iconsByWord maps an icon's name to its Material icon. The names are the words
// that apps use in descriptions and ids, so that iconFor can guess from those.
var iconsByWord = sync.OnceValue(func() map[string][]byte {
	byWord := map[string][]byte{}
	for words, icon := range map[string][]byte{
		"about info properties":      icons.ActionInfoOutline,
		"accessibility":              icons.ActionAccessibility,
		"account accounts profile":   icons.ActionAccountCircle,
		"add new create fab":         icons.ContentAdd,
		"alarm":                      icons.ActionAlarm,
		"album albums":               icons.AVAlbum,
		"artists":                    icons.SocialPerson,
		"equalizer":                  icons.AVEqualizer,
		"playlists":                  icons.AVQueueMusic,
		"tracks musicplayer player":  icons.ImageMusicNote,
		"undo":                       icons.ContentUndo,
		"video":                      icons.AVVideocam,
		"apps":                       icons.NavigationApps,
		"back up collapse":           icons.NavigationArrowBack,
		"battery":                    icons.DeviceBatteryFull,
		"browser web":                icons.SocialPublic,
		"camera shutter photo":       icons.ImagePhotoCamera,
		"clock time":                 icons.DeviceAccessTime,
		"close clear cancel dismiss": icons.NavigationClose,
		"backspace":                  icons.ContentBackspace,
		"delete remove":              icons.ActionDelete,
		"devices":                    icons.HardwareDevicesOther,
		"display":                    icons.DeviceBrightnessMedium,
		"done save check ok":         icons.NavigationCheck,
		"edit rename":                icons.EditorModeEdit,
		"enter":                      icons.HardwareKeyboardReturn,
		"favorite favorites":         icons.ToggleStarBorder,
		"flash":                      icons.ImageFlashOn,
		"location":                   icons.CommunicationLocationOn,
		"lock security":              icons.ActionLockOutline,
		"menu drawer":                icons.NavigationMenu,
		"mic record recording recorder voicerecorder": icons.AVMic,
		"more overflow":       icons.NavigationMoreVert,
		"next":                icons.AVSkipNext,
		"notes":               icons.ActionDescription,
		"notifications":       icons.SocialNotificationsNone,
		"open folder folders": icons.FileFolderOpen,
		"pause":               icons.AVPause,
		"play":                icons.AVPlayArrow,
		"previous":            icons.AVSkipPrevious,
		"privacy":             icons.ActionVisibility,
		"repeat":              icons.AVRepeat,
		"safety":              icons.AlertWarning,
		"search":              icons.ActionSearch,
		"settings system":     icons.ActionSettings,
		"share":               icons.SocialShare,
		"shift":               icons.HardwareKeyboardCapslock,
		"shuffle":             icons.AVShuffle,
		"sort":                icons.ContentSort,
		"sound volume":        icons.AVVolumeUp,
		"storage":             icons.DeviceStorage,
		"timer stopwatch":     icons.ImageTimer,
		"wallpaper color":     icons.ImagePalette,
		"wifi":                icons.DeviceSignalWiFi4Bar,
	} {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = icon
		}
	}
	return byWord
})

// iconFor returns the icon for the first word of text that has one, or nil.
func iconFor(text string) []byte {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		if icon := iconsByWord()[word]; icon != nil {
			return icon
		}
	}
	return nil
}

func (c canvas) icon(r image.Rectangle, icon []byte, with color.RGBA) {
	if !r.Overlaps(c.Rect) {
		return
	}
	mask := image.NewAlpha(image.Rectangle{Max: r.Size()})
	var z iconvg.Rasterizer
	z.SetDstImage(mask, mask.Rect, draw.Src)
	if iconvg.Decode(&z, icon, nil) == nil {
		draw.DrawMask(c.RGBA, r, image.NewUniform(with), image.Point{}, mask, image.Point{}, draw.Over)
	}
}
