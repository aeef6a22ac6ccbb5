package apk

import (
	"archive/zip"
	"cmp"
	"slices"
	"strings"
)

// Android finds its attributes by these ids; their names may be obfuscated.
const (
	attrLabel              = 0x01010001
	attrIcon               = 0x01010002
	attrName               = 0x01010003
	attrEnabled            = 0x0101000e
	attrDebuggable         = 0x0101000f
	attrTargetPackage      = 0x01010021
	attrMinSDK             = 0x0101020c
	attrVersionCode        = 0x0101021b
	attrVersionName        = 0x0101021c
	attrTargetSDK          = 0x01010270
	attrTestOnly           = 0x01010272
	attrRequired           = 0x0101028e
	attrIsFeatureSplit     = 0x0101055b
	attrVersionCodeMajor   = 0x01010576
	attrIsSplitRequired    = 0x01010591
	attrRequiredSplitTypes = 0x0101064e
)

// manifest collects an Info from the elements of AndroidManifest.xml.
type manifest struct {
	Info
	archive   *zip.Reader
	resources *table   // read on first use
	icons     []string // the largest first

	activity       string // being read; "" if it is disabled
	main, launcher bool   // seen in the intent filter being read
}

func (m *manifest) element(path string, e element) {
	path = strings.Replace(path, "/activity-alias", "/activity", 1)
	switch path {
	case "/manifest":
		m.Package, m.Split = e.named("package").text, e.named("split").text
		m.ConfigFor = e.named("configForSplit").text
		m.Feature = e.attr(attrIsFeatureSplit).data != 0 || e.named("isFeatureSplit").data != 0
		m.VersionName = m.resolve(e.attr(attrVersionName)).text
		m.VersionCode = int64(e.attr(attrVersionCodeMajor).data)<<32 | int64(m.resolve(e.attr(attrVersionCode)).data)
		m.NeedsSplits = e.attr(attrIsSplitRequired).data != 0 || e.attr(attrRequiredSplitTypes).text != ""
	case "/manifest/uses-sdk":
		m.MinSDK, m.TargetSDK = cmp.Or(m.sdk(e.attr(attrMinSDK)), 1), m.sdk(e.attr(attrTargetSDK))
	case "/manifest/uses-permission", "/manifest/uses-permission-sdk-23":
		if name := e.attr(attrName).text; name != "" && !slices.Contains(m.Permissions, name) {
			m.Permissions = append(m.Permissions, name)
		}
	case "/manifest/instrumentation":
		if name := e.attr(attrName).text; name != "" {
			m.Instrumentations = append(m.Instrumentations, Instrumentation{m.class(name), m.resolve(e.attr(attrTargetPackage)).text})
		}
	case "/manifest/application/activity":
		m.activity = ""
		if enabled := m.resolve(e.attr(attrEnabled)); enabled.kind != typeBool || enabled.data != 0 {
			m.activity = m.class(e.attr(attrName).text)
			m.Activities = append(m.Activities, m.activity)
		}
	case "/manifest/application/activity/intent-filter":
		m.main, m.launcher = false, false
	case "/manifest/application/activity/intent-filter/action", "/manifest/application/activity/intent-filter/category":
		m.main = m.main || e.attr(attrName).text == "android.intent.action.MAIN"
		m.launcher = m.launcher || e.attr(attrName).text == "android.intent.category.LAUNCHER"
		if m.main && m.launcher {
			m.LaunchActivity = cmp.Or(m.LaunchActivity, m.activity)
		}
	default:
		m.application(path, e)
	}
}

func (m *manifest) application(path string, e element) {
	switch path {
	case "/manifest/application":
		m.Label = m.resolve(e.attr(attrLabel)).text
		m.Debuggable = m.resolve(e.attr(attrDebuggable)).data != 0
		if icon := e.attr(attrIcon); icon.kind == typeReference {
			m.icons = m.table().bitmaps(icon.data)
		}
		m.TestOnly = e.attr(attrTestOnly).data != 0
		m.NeedsSplits = m.NeedsSplits || e.attr(attrIsSplitRequired).data != 0
	case "/manifest/application/uses-library":
		required := m.resolve(e.attr(attrRequired))
		if name := e.attr(attrName).text; name != "" && (required.kind != typeBool || required.data != 0) && len(m.Libraries) < maxLibraries {
			m.Libraries = append(m.Libraries, name)
		}
	case "/manifest/application/meta-data":
		m.PlayServices = m.PlayServices || e.attr(attrName).text == "com.google.android.gms.version"
	}
}

func (m *manifest) class(name string) string {
	if strings.IndexByte(name, '.') > 0 {
		return name
	}
	return m.Package + "." + strings.TrimPrefix(name, ".")
}

func (m *manifest) sdk(v value) int {
	if v = m.resolve(v); v.kind == typeString {
		return 10000 // a code name
	}
	return int(int32(v.data))
}

// resolve follows references into the resources. A value that cannot be found
// there is empty: the app is still an app without its label.
func (m *manifest) resolve(v value) value {
	for hops := 0; v.kind == typeReference; hops++ {
		if hops == 8 {
			return value{}
		}
		v = m.table().lookup(v.data)
	}
	return v
}

func (m *manifest) table() *table {
	if m.resources == nil {
		data, err := m.unpack("resources.arsc", MaxResources)
		if err != nil {
			data = nil
		}
		m.resources = readTable(data)
	}
	return m.resources
}
