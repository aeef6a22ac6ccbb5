package maestro

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/automation/maestro/js"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

type (
	takeScreenshot struct {
		path string
		crop *selector.Selector
	}
	assertScreenshot struct {
		takeScreenshot
		from      string // the flow beside which the reference is
		threshold late[float64]
	}
)

func readTakeScreenshot(o *options) action {
	return takeScreenshot{o.requiredText("path"), o.selector("cropOn")}
}

func readAssertScreenshot(o *options) action {
	a := assertScreenshot{takeScreenshot{o.requiredText("path"), o.selector("cropOn")}, o.file.path, lateOr(o, "thresholdPercentage", number(0, 100), "95")}
	if a.path != "" && !o.foreign {
		o.needReferences(o.get("path"))
	}
	return a
}

var imageTypes = []string{".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tiff", ".wbmp", ".heic", ".heif"}

func isImage(name string) bool { return slices.Contains(imageTypes, strings.ToLower(path.Ext(name))) }

func imageName(name string) string {
	if isImage(name) {
		return name
	}
	return name + ".png"
}

// needReferences notes the images that the path at n may mean. None need exist,
// since the flow may take the screenshot itself.
func (p *parser) needReferences(n *yamldoc.Node) {
	names, err := p.references(n.Value)
	for _, name := range names {
		if err == nil {
			err = p.need(name, maxReference)
		}
	}
	if _, missing := errors.AsType[missingError](err); !missing {
		p.fileProblem(n, err)
	}
}

// maxSearched is how many files one flow may have looked at for its screenshots.
const maxSearched = 2 * maxEntries

// references takes each ${…} of a path to stand for anything, folders too. One
// at the start may lead up as well, as far as the flows themselves reach.
func (p *parser) references(written string) (names []string, _ error) {
	parts := js.Split(written)
	if !slices.ContainsFunc(parts, func(part js.Part) bool { return part.Script }) {
		name, err := beside(p.file.path, imageName(written))
		return []string{name}, err
	}
	dir, err := p.commonFolder(), error(nil)
	if !parts[0].Script {
		dir, err = beside(p.file.path, path.Dir(parts[0].Text+"x"))
	}
	if err != nil {
		return nil, err
	}
	if p.searched > maxSearched {
		return nil, fmt.Errorf("finding the screenshots that such paths may mean takes a look at over %d files; write their folders out", maxSearched)
	}
	err = walk(p.files, dir, func(name string) {
		if p.searched++; isImage(name) && holdsInOrder(name, parts[1:]) {
			names = append(names, name)
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// commonFolder returns the innermost folder that holds all the flows being read.
func (p *parser) commonFolder() string {
	dir := path.Dir(p.file.path)
	for _, name := range p.open {
		for dir != "." && !strings.HasPrefix(name, dir+"/") {
			dir = path.Dir(dir)
		}
	}
	return dir
}

func holdsInOrder(name string, parts []js.Part) bool {
	for _, part := range parts {
		if part.Script {
			continue
		}
		var found bool
		if _, name, found = strings.Cut(name, part.Text); !found {
			return false
		}
	}
	return true
}
