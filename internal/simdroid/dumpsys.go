package simdroid

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// The ids of the screen, and of the second one that a fault adds.
const displayID, secondDisplayID = "4619827259835644672", "4619827551948147201"

// dumpsys prints the lines of each service that tools read, in their places.
func (s *system) dumpsys(ctx context.Context, p *shell.Proc) int {
	dumps := map[string]func(*strings.Builder, []string){
		"SurfaceFlinger": s.dumpSurfaceFlinger, "activity": s.dumpActivity, "battery": s.dumpBattery, "display": s.dumpDisplay,
		"input": s.dumpInput, "input_method": s.dumpInputMethod, "location": s.dumpLocation, "package": s.dumpPackage,
		"power": s.dumpPower, "settings": s.dumpSettings, "window": s.dumpWindow,
	}
	args := p.Args[1:]
	if len(args) > 1 && args[0] == "-t" {
		args = args[2:]
	}
	switch {
	case len(args) == 0 || args[0] == "-l":
		p.Printf("Currently running services:\n  %s\n", strings.Join(slices.Sorted(maps.Keys(dumps)), "\n  "))
	case dumps[args[0]] == nil || !s.ready():
		p.Fail(0, "Can't find service: %s", args[0])
	case args[0] == "battery" && len(args) > 1:
		s.call(ctx, p, "battery", args[1:])
	default:
		var b strings.Builder
		dumps[args[0]](&b, args[1:])
		p.Printf("%s", b.String())
	}
	return 0
}

// wants reports whether a dump's arguments ask for a section, by name or letter.
func wants(args []string, section string) bool {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	return len(args) == 0 || args[0] == section || args[0] == section[:1]
}

func activityRecord(component string, task int) string {
	return fmt.Sprintf("ActivityRecord{%x u0 %s t%d}", hash(component), ui.ShortComponent(component), task)
}

func (s *system) windowName(title string) string {
	if title == "" {
		return "null"
	}
	if title == ui.LockScreenWindow {
		title = since(s, 30, title, "StatusBar")
	}
	return fmt.Sprintf("Window{%x u0 %s}", hash("window "+title), title)
}

// focusedApp returns the record of the activity in front, or "null".
func (s *system) focusedApp() string {
	if tasks := s.ui.Tasks(); len(tasks) > 0 && len(tasks[0].Activities) > 0 {
		return activityRecord(tasks[0].Activities[0], tasks[0].ID)
	}
	return "null"
}

func (s *system) dumpWindow(b *strings.Builder, args []string) {
	d, window, app := s.ui.Display(), s.ui.Focus().Window, s.focusedApp()
	if s.sdk < 30 && app != "null" {
		app = fmt.Sprintf("AppWindowToken{%x token=Token{%x %s}}", hash("app "+app), hash("token "+app), app)
	}
	// Android 10 moved these from the windows to the displays.
	focus := fmt.Sprintf("  mCurrentFocus=%s\n  mFocusedApp=%s\n", s.windowName(window), app)
	if wants(args, "policy") {
		awake, locked := s.ui.Awake(), s.ui.Locked()
		fmt.Fprintf(b, "WINDOW MANAGER POLICY STATE (dumpsys window policy)\n    mSafeMode=false mSystemReady=true mSystemBooted=true\n"+
			"    KeyguardServiceDelegate\n      showing=%t\n      inputRestricted=%[1]t\n      occluded=false\n      secure=%t\n      dreaming=false\n"+
			"      screenState=SCREEN_STATE_%s\n      KeyguardStateMonitor\n        mIsShowing=%[1]t\n        mSimSecure=false\n\n",
			locked, s.Faults().SecureLock, onOff(awake))
	}
	if size := d.Bounds().Size(); wants(args, "displays") {
		fmt.Fprintf(b, "WINDOW MANAGER DISPLAY CONTENTS (dumpsys window displays)\n  Display: mDisplayId=0\n    init=%dx%d %ddpi cur=%dx%d app=%[4]dx%[5]d\n%s",
			s.config.Width, s.config.Height, s.config.DPI, size.X, size.Y,
			since(s, 29, fmt.Sprintf("%s  DisplayRotation\n    mRotation=%d mDeferredRotationPauseCount=0\n\n", focus, d.Rotation), "\n"))
	}
	if slices.Equal(args, []string{"InputMethod"}) {
		s.dumpKeyboardWindow(b)
	}
	if wants(args, "windows") {
		b.WriteString("WINDOW MANAGER WINDOWS (dumpsys window windows)\n")
		if pkg, _, isApp := strings.Cut(window, "/"); window != "" {
			if !isApp {
				pkg = "com.android.systemui"
			}
			fmt.Fprintf(b, "  Window #0 %s:\n    mOwnerUid=%d package=%s appop=NONE\n    mHasSurface=true isReadyForDisplay()=true\n    isOnScreen=true\n    isVisible=true\n\n",
				s.windowName(window), s.appUID(pkg), pkg)
		}
		b.WriteString(since(s, 29, "", focus))
		fmt.Fprintf(b, "  mSystemBooted=true mDisplayEnabled=true\n  mRotation=%d\n", d.Rotation)
	}
}

func (s *system) dumpKeyboardWindow(b *strings.Builder) {
	area, region := s.ui.KeyboardArea(), ""
	if !area.Empty() {
		region = fmt.Sprintf("(%d,%d,%d,%d)", area.Min.X, area.Min.Y, area.Max.X, area.Max.Y)
	}
	fmt.Fprintf(b, "WINDOW MANAGER WINDOWS (dumpsys window windows)\n  Window #0 %s:\n    mOwnerUid=%d showForAllUsers=false package=%s appop=NONE\n"+
		"    mTouchableInsets=3 mGivenInsetsPending=false\n    touchable region=SkRegion(%s)\n    isOnScreen=%t\n    isVisible=%[5]t\n\n",
		s.windowName("InputMethod"), s.appUID(ui.KeyboardPackage), ui.KeyboardPackage, region, !area.Empty())
}

func onOff(on bool) string {
	if on {
		return "ON"
	}
	return "OFF"
}

func (s *system) dumpActivity(b *strings.Builder, args []string) {
	if !wants(args, "activities") {
		fmt.Fprintf(b, "Bad activity command, or no activities match: %s\nUse -h for help.\n", args[0])
		return
	}
	b.WriteString("ACTIVITY MANAGER ACTIVITIES (dumpsys activity activities)\nDisplay #0 (activities from top to bottom):\n")
	for i, task := range s.ui.Tasks() {
		kind := map[bool]string{true: "home", false: "standard"}[task.Home]
		fmt.Fprintf(b, "  * %s{%x #%d type=%s A=%d:%s U=0 visible=%t mode=fullscreen sz=%d}\n", since(s, 30, "Task", "TaskRecord"),
			hash(task.Package), task.ID, kind, s.appUID(task.Package), task.Package, i == 0, len(task.Activities))
		for j, activity := range task.Activities {
			record := activityRecord(activity, task.ID)
			if i == 0 && j == 0 && s.ui.Awake() {
				fmt.Fprintf(b, "    %s%s\n", since(s, 33, "topResumedActivity=", "mResumedActivity: "), record)
			}
			fmt.Fprintf(b, "    * Hist %s#%d: %s\n      packageName=%s processName=%[4]s\n", since(s, 33, " ", ""), len(task.Activities)-1-j, record, task.Package)
		}
	}
	fmt.Fprintf(b, "\n  ResumedActivity: %s\n", s.focusedApp())
}

func (s *system) dumpDisplay(b *strings.Builder, _ []string) {
	b.WriteString("DISPLAY MANAGER (dumpsys display)\nLogical Displays: size=1\n  Display 0:\n    mDisplayId=0\n")
	physical := ui.Display{Width: s.config.Width, Height: s.config.Height, DPI: s.config.DPI}
	for i, d := range []ui.Display{physical, s.ui.Display()} {
		size := d.Bounds().Size()
		fmt.Fprintf(b, "    m%sDisplayInfo=DisplayInfo{\"Built-in Screen\", displayId 0, FLAG_SECURE, real %d x %d, rotation %d, state %s, type %s, "+
			"uniqueId \"local:%s\", app %[2]d x %[3]d, density %[8]d (%[9]d.0 x %[9]d.0) dpi, layerStack 0}\n",
			[]string{"Base", "Override"}[i], size.X, size.Y, d.Rotation, onOff(s.ui.Awake()), since(s, 30, "INTERNAL", "BUILT_IN"), s.displayID(), d.DPI, physical.DPI)
	}
}

func (s *system) displayID() string { return since(s, 29, displayID, "0") }

func (s *system) dumpSurfaceFlinger(b *strings.Builder, _ []string) {
	fmt.Fprintf(b, "Display %s (HWC display 0): port=0 pnpId=SIM displayName=\"%s\"\n", s.displayID(), deviceName)
	if s.Faults().ScreencapWarning {
		fmt.Fprintf(b, "Display %s (HWC display 1): port=1 pnpId=SIM displayName=\"second\"\n", secondDisplayID)
	}
}

func (s *system) dumpPower(b *strings.Builder, _ []string) {
	awake, battery := s.ui.Awake(), s.batteryState()
	fmt.Fprintf(b, "POWER MANAGER (dumpsys power)\n\nPower Manager State:\n  mWakefulness=%s\n  mWakefulnessChanging=false\n  mIsPowered=%t\n  mBatteryLevel=%d\n"+
		"  mStayOn=%t\n  mBootCompleted=true\n\nDisplay Power: state=%s\n", map[bool]string{true: "Awake", false: "Asleep"}[awake],
		battery["ac"]|battery["usb"]|battery["wireless"] != 0, battery["level"], s.Setting("global", "stay_on_while_plugged_in") != "0", onOff(awake))
}

func (s *system) dumpInput(b *strings.Builder, _ []string) {
	d := s.ui.Display()
	fmt.Fprintf(b, "INPUT MANAGER (dumpsys input)\n\nInput Reader State:\n  Device 1: touchscreen\n    Touch Input Mapper (mode - DIRECT):\n"+
		"      Viewport INTERNAL: displayId=0, uniqueId=local:%s, orientation=%d, logicalFrame=[0, 0, %d, %d]\n%s",
		s.displayID(), d.Rotation, d.Bounds().Dx(), d.Bounds().Dy(), since(s, 33, "", fmt.Sprintf("      SurfaceOrientation: %d\n", d.Rotation)))
}

func (s *system) dumpInputMethod(b *strings.Builder, _ []string) {
	fmt.Fprintf(b, "Current Input Method Manager state:\n  mShowRequested=%t mShowExplicitlyRequested=false mShowForced=false mInputShown=%[1]t\n"+
		"  mSystemReady=true mInteractive=%t\n", s.ui.KeyboardShown(), s.ui.Awake())
	// The keyboard app's own line, which stays true after the keyboard is hidden.
	b.WriteString("Input method service state:\n  mIsInputViewShown=true mStatusIcon=0\n")
}

func (s *system) dumpPackage(b *strings.Builder, args []string) {
	list := s.ui.Apps()
	if len(args) > 0 && args[0] != "packages" {
		app, ok := s.app(args[0])
		if !ok {
			fmt.Fprintf(b, "Unable to find package: %s\n", args[0])
			return
		}
		if list = []ui.Manifest{app}; app.Launcher != "" {
			fmt.Fprintf(b, "Activity Resolver Table:\n  Non-Data Actions:\n      %s:\n        %x %s filter %x\n          Action: %[1]q\n          Category: %[5]q\n\n",
				ui.ActionMain, hash(app.Launcher), ui.ShortComponent(app.Package+"/"+app.Launcher), hash("filter "+app.Launcher), ui.CategoryLauncher)
		}
	}
	b.WriteString("Packages:\n")
	for _, app := range list {
		s.dumpApp(b, app)
	}
}

func (s *system) dumpApp(b *strings.Builder, app ui.Manifest) {
	record, flags := s.store.get().Packages[app.Package], "HAS_CODE ALLOW_CLEAR_USER_DATA"
	if record.TargetSDK == 0 {
		record.MinSDK, record.TargetSDK = s.sdk, s.sdk
	}
	if record.Dir == "" {
		record.Installed, record.Updated = s.booted, s.booted
	}
	if record.Debuggable {
		flags = "DEBUGGABLE " + flags
	}
	if app.System {
		flags = "SYSTEM " + flags
	}
	if record.Dir == "" && !isServerPackage(app.Package) {
		record.Signature = platformKey
	}
	stamp := func(t time.Time) string { return t.In(s.zone.Load()).Format(time.DateTime) }
	fmt.Fprintf(b, "  Package [%s] (%x):\n    %s=%d\n    codePath=%s\n    versionCode=%d minSdk=%d targetSdk=%d\n    versionName=%s\n    splits=[%s]\n    flags=[ %s ]\n    lastUpdateTime=%s\n",
		app.Package, hash(app.Package), since(s, 34, "appId", "userId"), s.appUID(app.Package), path.Dir(s.apkPaths(app.Package)[0]),
		app.VersionCode, record.MinSDK, record.TargetSDK, orNull(app.VersionName), strings.Join(append([]string{"base"}, record.Splits...), ", "), flags, stamp(record.Updated))
	fmt.Fprintf(b, "    signatures=%s\n", record.Signature.describe(app.Package))
	if len(app.Permissions) > 0 {
		fmt.Fprintf(b, "    requested permissions:\n      %s\n", strings.Join(app.Permissions, "\n      "))
	}
	if normal := slices.DeleteFunc(slices.Clone(app.Permissions), func(name string) bool { return !isNormal(name) }); len(normal) > 0 {
		fmt.Fprintf(b, "    install permissions:\n      %s: granted=true\n", strings.Join(normal, ": granted=true\n      "))
	}
	fmt.Fprintf(b, "    User 0: installed=true hidden=false suspended=false stopped=%t enabled=0\n      firstInstallTime=%s\n      runtime permissions:\n",
		s.ui.PID(app.Package) == 0, stamp(record.Installed))
	for _, permission := range app.Permissions {
		// Up to Android 10, one that is not granted has no line.
		if granted := s.Granted(app.Package, permission); !isNormal(permission) && (granted || s.sdk >= 30) {
			fmt.Fprintf(b, "        %s: granted=%t\n", permission, granted)
		}
	}
}
