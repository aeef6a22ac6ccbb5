package scrcpyd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type options struct {
	scid, logLevel                       int
	video, audio, control, tunnelForward bool

	videoCodec, videoEncoder, audioCodec, audioEncoder string
	maxSize, alignment, videoBitRate, audioBitRate     int
	displayID                                          int
	maxFPS                                             float64
	keyInterval                                        float64 // in seconds
	ignoreConstraints                                  bool

	cleanUp, powerOn, powerOff, showTouches, stayAwake, autosync bool
	screenOffTimeout                                             int

	listEncoders, listDisplays                   bool
	deviceMeta, frameMeta, dummyByte, streamMeta bool
}

// idle are the options that change nothing on a simulated Android.
var idle = strings.Fields(`audio_source audio_dup audio_codec_options downsize_on_error keep_active display_ime_policy
	vd_destroy_content vd_system_decorations flex_display
	camera_id camera_size camera_facing camera_ar camera_zoom camera_fps camera_high_speed camera_torch`)

// beyond are the options that it cannot obey, each with the value that asks for nothing.
var beyond = map[string]string{
	"video_source": "display", "crop": "", "angle": "0", "capture_orientation": "0", "new_display": "\x00",
	"list_cameras": "false", "list_camera_sizes": "false", "list_apps": "false",
}

// parseOptions reads the server's arguments, and tells warn of those it does not know.
func parseOptions(args []string, warn func(string)) (options, error) {
	o := options{
		scid: -1, logLevel: debug, video: true, audio: true, control: true, videoCodec: "h264", audioCodec: "opus",
		alignment: 1, videoBitRate: 8_000_000, audioBitRate: 128_000, keyInterval: 10,
		cleanUp: true, powerOn: true, autosync: true, screenOffTimeout: -1,
		deviceMeta: true, frameMeta: true, dummyByte: true, streamMeta: true,
	}
	if len(args) == 0 {
		return o, illegal("Missing client version")
	}
	if args[0] != Version {
		return o, illegal("The server version (%s) does not match the client (%s)", Version, args[0])
	}
	for _, arg := range args[1:] {
		key, value, ok := strings.Cut(arg, "=")
		if !ok {
			return o, illegal(`Invalid key=value pair: "%s"`, arg)
		}
		if err := o.set(key, value, warn); err != nil {
			return o, err
		}
	}
	return o, nil
}

func (o *options) field(key string) any {
	return map[string]any{
		"video": &o.video, "audio": &o.audio, "control": &o.control, "tunnel_forward": &o.tunnelForward,
		"video_codec": &o.videoCodec, "video_encoder": &o.videoEncoder, "audio_codec": &o.audioCodec, "audio_encoder": &o.audioEncoder,
		"max_size": &o.maxSize, "min_size_alignment": &o.alignment, "video_bit_rate": &o.videoBitRate, "audio_bit_rate": &o.audioBitRate,
		"display_id": &o.displayID, "ignore_video_encoder_constraints": &o.ignoreConstraints,
		"cleanup": &o.cleanUp, "power_on": &o.powerOn, "power_off_on_close": &o.powerOff, "show_touches": &o.showTouches,
		"stay_awake": &o.stayAwake, "clipboard_autosync": &o.autosync, "screen_off_timeout": &o.screenOffTimeout,
		"list_encoders": &o.listEncoders, "list_displays": &o.listDisplays,
		"send_device_meta": &o.deviceMeta, "send_frame_meta": &o.frameMeta, "send_dummy_byte": &o.dummyByte, "send_stream_meta": &o.streamMeta,
	}[key]
}

func (o *options) set(key, value string, warn func(string)) (err error) {
	switch field := o.field(key).(type) {
	case *bool:
		*field = strings.EqualFold(value, "true")
	case *string:
		*field = value
	case *int:
		*field, err = parseInt(value, 10)
	default:
		err = o.setOther(key, value, warn)
	}
	switch {
	case err != nil:
		return err
	case o.scid < -1:
		return illegal("scid may not be negative (except -1 for 'none'): %d", o.scid)
	case o.logLevel < 0:
		return illegal("No enum constant com.genymobile.scrcpy.util.Ln.Level.%s", strings.ToUpper(value))
	case !slices.Contains([]string{"h264", "h265", "av1", "vp8", "vp9"}, o.videoCodec):
		return illegal("Video codec %s not supported", value)
	case !slices.Contains([]string{"opus", "aac", "flac", "raw"}, o.audioCodec):
		return illegal("Audio codec %s not supported", value)
	case !slices.Contains([]int{1, 2, 4, 8, 16}, o.alignment):
		return illegal("min_size_alignment (%d) must be 1, 2, 4, 8 or 16", o.alignment)
	case o.screenOffTimeout < -1:
		return illegal("Invalid screen off timeout: %d", o.screenOffTimeout)
	}
	return nil
}

func (o *options) setOther(key, value string, warn func(string)) (err error) {
	switch key {
	case "scid":
		o.scid, err = parseInt(value, 16)
	case "log_level":
		o.logLevel = slices.Index(levels, strings.ToUpper(value))
	case "max_fps":
		if o.maxFPS, err = strconv.ParseFloat(value, 32); err != nil {
			return illegal(`Invalid float value for max_fps: "%s"`, value)
		}
	case "video_codec_options": // KEY[:TYPE]=VALUE,...
		for option := range strings.SplitSeq(value, ",") {
			name, text, ok := strings.Cut(option, "=")
			if !ok && value != "" {
				return illegal("'=' expected")
			}
			if seconds, err := strconv.ParseFloat(text, 32); err == nil && seconds >= 0 && strings.Split(name, ":")[0] == "i-frame-interval" {
				o.keyInterval = min(seconds, 3600)
			}
		}
	case "raw_stream":
		if strings.EqualFold(value, "true") {
			o.deviceMeta, o.frameMeta, o.dummyByte, o.streamMeta = false, false, false, false
		}
	default:
		if nothing, ok := beyond[key]; ok && value != nothing {
			return &thrownError{"java.lang.UnsupportedOperationException", "A simulated Android cannot do " + key + "=" + value}
		} else if !ok && !slices.Contains(idle, key) {
			warn("Unknown server option: " + key)
		}
	}
	return err
}

func parseInt(text string, base int) (int, error) {
	n, err := strconv.ParseInt(text, base, 32)
	if err != nil {
		return 0, &thrownError{"java.lang.NumberFormatException", fmt.Sprintf(`For input string: "%s"`, text)}
	}
	return int(n), nil
}
