package api

import "time"

// The routes of apps, all under /api. client/apps.go has a method for each.
//
//	GET    apps/library                             Library
//	POST   apps/library?filename                    an upload; 201 AddedApp
//	DELETE apps/library/{app_id}                    LibraryApp
//	GET    apps/library/{app_id}/icon               a PNG, WebP or JPEG
//	GET    apps/matrix?selector,detail              AppMatrix
//	POST   apps/install                             InstallRequest; 202 TaskAnswer
//	POST   apps/ensure                              EnsureRequest; 202 TaskAnswer
//	POST   apps/sideload?selector,filename,…        an upload that is not kept; 202 Installation
//	POST   apps/launch                              LaunchRequest; 202 TaskAnswer
//	POST   apps/uninstall                           UninstallRequest; 202 TaskAnswer
//	POST   apps/stop|clear|enable|disable           AppRequest; 202 TaskAnswer
//	POST   apps/grant|revoke                        PermissionRequest; 202 TaskAnswer
//	POST   files/gallery?selector,filename          an upload; 202 TaskAnswer
//	GET    instances/{id}/apps?third_party          AppList
//	GET    instances/{id}/apps/{package}/permissions  PermissionList
//
// Changing the library takes the scope operate on every Android. TopicApps is
// raised when the library changes, and when the farm has changed an Android's apps.

// AppFormat is the kind of file that an app came as.
type AppFormat string

// The formats, which are told apart by content.
const (
	FormatAPK  AppFormat = "apk"
	FormatXAPK AppFormat = "xapk"
	FormatAPKS AppFormat = "apks" // bundletool's or SAI's
	FormatAPKM AppFormat = "apkm"
	FormatZip  AppFormat = "zip" // a plain zip of splits
)

// LibraryApp is an app that the farm keeps.
type LibraryApp struct {
	ID          string     `json:"id" example:"com.example.shop-42" doc:"The package and the version code."`
	Package     string     `json:"package"`
	Label       string     `json:"label" doc:"Empty if it has none."`
	VersionCode int64      `json:"version_code"`
	VersionName string     `json:"version_name"`
	MinSDK      int        `json:"min_sdk"`
	TargetSDK   int        `json:"target_sdk"`
	ABIs        []string   `json:"abis" doc:"Empty if it has no native code, and so runs on any processor."`
	Format      AppFormat  `json:"format" enum:"apk,xapk,apks,apkm,zip"`
	Size        int64      `json:"size" doc:"Of the file that the farm keeps."`
	Build       string     `json:"build" doc:"Differs between two builds of one id."`
	Added       time.Time  `json:"added"`
	Icon        bool       `json:"icon" doc:"Whether the route for its icon has one."`
	Signer      *AppSigner `json:"signer,omitempty" doc:"Left out if it is not signed."`
	Debuggable  bool       `json:"debuggable"`
	Permissions []string   `json:"permissions"`
	Parts       []AppPart  `json:"parts" doc:"Its APKs, the base first, and then its OBB files."`
	Warnings    []string   `json:"warnings" doc:"What may keep it from installing or running."`
}

// AppSigner is whose key an app names. The farm reads this; Android verifies it.
type AppSigner struct {
	SHA256  string   `json:"sha256" doc:"Of the certificate."`
	Subject string   `json:"subject"`
	Schemes []int    `json:"schemes" doc:"The signature schemes: 1, 2, 3, and 31 for 3.1."`
	Past    []string `json:"past,omitempty" doc:"The SHA-256 of each key that this one succeeds, oldest first."`
}

// AppPart is one file of an app.
type AppPart struct {
	Name string `json:"name" doc:"base, the split's name or the OBB file's."`
	Kind string `json:"kind" enum:"base,feature,abi,density,language,other,obb"`
	Size int64  `json:"size"`
}

// Library lists the apps that the farm keeps, by package and then newest first.
type Library struct {
	Apps    []LibraryApp `json:"apps"`
	Damaged []DamagedApp `json:"damaged" doc:"Files in the library's folder that cannot be used. Each can be removed by its id."`
	Size    int64        `json:"size" doc:"Of all the files."`
	MaxSize int64        `json:"max_size" doc:"The largest file that can be added."`
	Locked  string       `json:"locked,omitempty" doc:"Why the caller may not add or remove apps, if that is so."`
}

// DamagedApp is a file in the library that is not the app that its name says.
type DamagedApp struct {
	ID    string `json:"id"`
	Size  int64  `json:"size"`
	Error string `json:"error"`
}

// AddedApp is the answer to an upload.
type AddedApp struct {
	App      LibraryApp `json:"app"`
	Replaced bool       `json:"replaced" doc:"It took the place of another build with the same id."`
}

// EnsureRequest installs an app of the library where it is missing, older or
// another build of the same version. A newer version is left alone.
type EnsureRequest struct {
	Selection
	AppID string `json:"app_id" doc:"An id, or a package for its newest version."`
	Grant *bool  `json:"grant,omitempty" doc:"Give it its runtime permissions. True if left out."`
}

// InstallRequest installs an app of the library.
type InstallRequest struct {
	EnsureRequest
	Replace    *bool `json:"replace,omitempty" doc:"Replace an installed version. True if left out."`
	Downgrade  bool  `json:"downgrade,omitempty" doc:"Allow a lower version than the one installed."`
	AllLocales bool  `json:"all_locales,omitempty" doc:"Install the splits of every language, not only the Android's."`
}

// PermissionRequest grants or revokes an app's runtime permissions.
type PermissionRequest struct {
	AppRequest
	Permission string `json:"permission,omitempty" example:"android.permission.CAMERA" doc:"A whole name, a short one such as camera, or all. All if left out."`
}

// Permission is one that an installed app asks for.
type Permission struct {
	Name    string `json:"name"`
	Granted bool   `json:"granted"`
	Runtime bool   `json:"runtime" doc:"It can be granted and revoked."`
}

// PermissionList is what an installed app asks for, by name.
type PermissionList struct {
	Package     string       `json:"package"`
	Permissions []Permission `json:"permissions"`
}

// AppMatrix says which Android has which version of which app.
type AppMatrix struct {
	Androids []MatrixAndroid `json:"androids"`
	Apps     []MatrixApp     `json:"apps" doc:"The library's packages, and all others that were installed on one of the Androids, by package."`
}

// MatrixAndroid is a column of the matrix.
type MatrixAndroid struct {
	ID    int    `json:"id"`
	Name  string `json:"name"`
	Error string `json:"error,omitempty" doc:"Why its apps are not known, such as that it is stopped."`
	Code  Code   `json:"code,omitempty"`
}

// MatrixApp is a row of the matrix.
type MatrixApp struct {
	Package     string             `json:"package"`
	Label       string             `json:"label,omitempty"`
	AppID       string             `json:"app_id,omitempty" doc:"Its newest version in the library, if any."`
	VersionCode int64              `json:"version_code,omitempty" doc:"Of that version."`
	Installed   map[int]MatrixCell `json:"installed" doc:"By Android. One that has no error and no entry lacks the app."`
}

// MatrixCell is an app on one Android.
type MatrixCell struct {
	VersionCode int64  `json:"version_code"`
	State       string `json:"state" enum:"current,older,newer,rebuilt,unlisted" doc:"Against the library's newest version. rebuilt, another build with its version code, is found only with detail. unlisted is not in the library."`
	Disabled    bool   `json:"disabled,omitempty"`
	VersionName string `json:"version_name,omitempty" doc:"Only with detail."`
}
