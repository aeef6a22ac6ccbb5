package api

import "time"

// The limits of workdirs.
const (
	MaxReadLines   = 500
	MaxReadBytes   = 512 << 10
	MaxWriteBytes  = 1 << 20
	MaxBinaryBytes = 8 << 20
	MaxEntries     = 500
	MaxHits        = 100
	MaxSearchTime  = 15 * time.Second
)

// Workdir is a folder of the farm's machine that callers know by a name.
type Workdir struct {
	Name    string   `json:"name" example:"app"`
	Path    string   `json:"path,omitempty" doc:"Where it is on the farm's machine. Only admins see it."`
	Write   bool     `json:"write" doc:"Its files may be changed."`
	Binary  bool     `json:"binary" doc:"Its files may be transferred byte for byte."`
	Tokens  []string `json:"tokens,omitempty" doc:"The only tokens that may use it, besides admins. Only admins see it."`
	Writer  string   `json:"writer,omitempty" doc:"The task of a coding agent that alone may change it now."`
	Problem string   `json:"problem,omitempty" doc:"Why it cannot be used now."`
}

// WorkdirList is the workdirs that a caller may use, by name.
type WorkdirList struct {
	Workdirs []Workdir `json:"workdirs"`
	Ingress  bool      `json:"ingress" doc:"The setting ingress.enabled: apps and files can be added by URL."`
}

// PathKind is what a name in a workdir stands for.
type PathKind string

// The kinds. A symlink or a special file is listed, and nothing else can be done with it.
const (
	PathFile      PathKind = "file"
	PathDirectory PathKind = "directory"
	PathSymlink   PathKind = "symlink"
	PathSpecial   PathKind = "special"
)

// WorkdirEntry is a file or a folder in a workdir.
type WorkdirEntry struct {
	Path     string    `json:"path" example:"flows/login.yaml" doc:"From the top of the workdir, which is a dot."`
	Kind     PathKind  `json:"kind" enum:"file,directory,symlink,special"`
	Size     int64     `json:"size"`
	Modified time.Time `json:"modified,omitzero"`
	Revision string    `json:"revision,omitempty" doc:"What an edit or a delete must name. Listings leave it out."`
}

// WorkdirQuery says where to list, find or search, and which page is wanted.
type WorkdirQuery struct {
	// Path is a folder or, for a search, a file. Empty is the top.
	Path string
	// Pattern is a glob for the files, such as *.apk or flows/**/*.yaml.
	Pattern string
	// Query is the text to search for.
	Query             string
	Regex, IgnoreCase bool
	// Limit is 0 for the most that a page may hold.
	Limit  int
	Cursor string
}

// WorkdirPage says how a page of results ended.
type WorkdirPage struct {
	Cursor   string `json:"cursor,omitempty" doc:"Asks for the next page. The last has none."`
	TimedOut bool   `json:"timed_out,omitempty" doc:"The page ended because its 15 seconds had passed."`
	Skipped  int    `json:"skipped,omitempty" doc:"How many files and folders were passed over as unreadable, too large or too deep."`
}

// WorkdirListing is a page of entries, in the order of their paths.
type WorkdirListing struct {
	Entries []WorkdirEntry `json:"entries"`
	WorkdirPage
}

// WorkdirHit is a line that a search found.
type WorkdirHit struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text" doc:"The line, or of a long one the part around the match."`
}

// WorkdirHits is a page of a search.
type WorkdirHits struct {
	Hits []WorkdirHit `json:"hits"`
	WorkdirPage
}

// WorkdirText is a page of a text file.
type WorkdirText struct {
	WorkdirEntry
	Text      string `json:"text" doc:"Without a byte order mark, with LF at each line's end, and with the farm's secrets masked."`
	FirstLine int    `json:"first_line"`
	LastLine  int    `json:"last_line" doc:"0 for an empty file."`
	NextLine  int    `json:"next_line,omitempty" doc:"Where the next page starts. The last has none."`
}

// WorkdirBinary is the whole of a file.
type WorkdirBinary struct {
	WorkdirEntry
	Data []byte `json:"data"`
}

// WorkdirPath names a file or a folder in a request.
type WorkdirPath struct {
	Path string `json:"path" maxLength:"1024"`
}

// Where returns the path, whatever request it is part of.
func (p WorkdirPath) Where() string { return p.Path }

// CreateFileRequest makes a text file that does not exist yet.
type CreateFileRequest struct {
	WorkdirPath
	Content string `json:"content,omitempty" doc:"Up to 1 MiB."`
}

// EditFileRequest replaces a text in a file. Line ends count as alike, and the file keeps its own.
type EditFileRequest struct {
	RevisionRequest
	OldText string `json:"old_text,omitempty" doc:"Empty only for an empty file."`
	NewText string `json:"new_text,omitempty"`
	Count   int    `json:"count,omitempty" minimum:"0" doc:"How often old_text occurs; each is replaced. The default is 1."`
}

// RevisionRequest names a file or a folder as its sender last saw it.
type RevisionRequest struct {
	WorkdirPath
	ExpectedRevision string `json:"expected_revision" maxLength:"64"`
}

// UploadFileRequest makes a file that does not exist yet, of up to 8 MiB, from Data or from a URL.
type UploadFileRequest struct {
	WorkdirPath
	Data []byte `json:"data,omitempty"`
	URL  string `json:"url,omitempty" maxLength:"8192" doc:"In place of data. The settings under ingress say where it may lead."`
}

// WorkdirInstallRequest installs an APK or a bundle that lies in a workdir.
type WorkdirInstallRequest struct {
	WorkdirPath
	Selector string `json:"selector"`
}

// WorkdirRunRequest runs a flow, or a folder of them, that lies in a workdir.
type WorkdirRunRequest struct {
	WorkdirPath
	Selector  string            `json:"selector"`
	Variables map[string]string `json:"variables,omitempty"`
	DryRun    bool              `json:"dry_run,omitempty"`
}

// FetchAppRequest adds the app at a URL to the library.
type FetchAppRequest struct {
	URL string `json:"url" maxLength:"8192" doc:"The settings under ingress say where it may lead."`
}
