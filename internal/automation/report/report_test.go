package report_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/report"
)

var began = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

func passed() api.Attempt {
	return api.Attempt{Android: 1, State: api.CasePassed, Started: began, Millis: 1500}
}

func failed(kind api.FailureKind, message string) api.Attempt {
	return api.Attempt{Android: 2, State: api.CaseFailed, Started: began, Millis: 250, Kind: kind, Message: message}
}

func newCase(class, name string, state api.CaseState, attempts ...api.Attempt) api.Case {
	return api.Case{Class: class, Name: name, State: state, Attempts: attempts}
}

func run(cases ...api.Case) api.SuiteReport {
	return api.SuiteReport{Name: "checkout", Started: began, Millis: 3000, Androids: []api.SuiteAndroid{{ID: 1}, {ID: 2}}, Cases: cases}
}

// everywhere returns a run with one text in every place that holds any.
func everywhere(text string) api.SuiteReport {
	e := api.Element{N: 3, Class: text, ID: text, Text: text, Desc: text, Hint: text, Bounds: [4]int{10, 40, 60, 60}}
	file := api.Artifact{Path: text, Type: "image/png"}
	a := failed(api.FailureTest, text)
	a.Output, a.Artifacts = text, []api.Artifact{file}
	a.Run = &api.RunReport{
		Flow: text, Millis: 250, Warnings: []string{text}, Fixes: []api.Fix{{File: text, Old: text, New: text, Reason: text}},
		Steps: []api.StepReport{{Number: 1, File: text, Summary: text, Note: text, State: api.StepFailed, Artifacts: []api.Artifact{file}}},
		Failure: &api.RunFailure{
			Step: 1, File: text, Summary: text, Message: text, Sought: text, Nearest: []api.Element{e}, Stack: text, Logcat: []string{text},
			Screen:     &api.Screen{Package: text, Activity: text, Elements: []api.Element{e}},
			Screenshot: &api.Artifact{Path: "shot.png", Type: "image/png"},
		},
	}
	r := run(newCase(text, text, api.CaseFailed, a, a), newCase(text, text, api.CaseFlaky, a, passed()),
		api.Case{Class: text, Name: text, Message: text, Tags: []string{text}, Properties: map[string]string{text: text, "junitId": text}, State: api.CaseNotRun},
		api.Case{Class: text, Name: text, Message: text, State: api.CaseSkipped})
	r.Name, r.Task, r.Errors = text, text, []string{text}
	r.Androids[1] = api.SuiteAndroid{ID: 2, Name: text, Model: text, Release: text, SetAside: text}
	return r
}

// node is any XML element.
type node struct {
	XMLName  xml.Name
	Attrs    []xml.Attr `xml:",any,attr"`
	Text     string     `xml:",chardata"`
	Children []node     `xml:",any"`
}

func (n node) attr(name string) string {
	if i := slices.IndexFunc(n.Attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return n.Attrs[i].Value
	}
	return ""
}

type fataler interface{ Fatalf(string, ...any) }

func junit(t fataler, r api.SuiteReport) (root node) {
	var out bytes.Buffer
	if err := report.JUnit(&out, r); err != nil {
		t.Fatalf("%v", err)
	}
	if err := xml.Unmarshal(out.Bytes(), &root); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	return root
}

// outline gives a line to each suite and case.
func outline(root node) []string {
	counts := func(n node) string {
		return fmt.Sprintf("%s: %s tests, %s failures, %s errors", n.attr("name"), n.attr("tests"), n.attr("failures"), n.attr("errors"))
	}
	lines := []string{counts(root)}
	for _, suite := range root.Children {
		lines = append(lines, counts(suite)+", "+suite.attr("skipped")+" skipped")
		for _, c := range suite.Children {
			words := []string{" ", c.attr("name"), c.attr("time")}
			for _, child := range c.Children {
				if !strings.HasPrefix(child.XMLName.Local, "system-") {
					words = append(words, fmt.Sprintf("%s(%s)", child.XMLName.Local, child.attr("message")))
				}
			}
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

func TestJUnit(t *testing.T) {
	onSecond := newCase("../flows/v1.2/pay.yaml", "pay", api.CasePassed, passed())
	onSecond.Android = new(2)
	r := run(
		newCase("a.A", "passes", api.CasePassed, passed()),
		newCase("a.B", "crashes", api.CaseFailed, failed(api.FailureCrash, "boom"), failed(api.FailureANR, "stuck")),
		newCase("a.A", "fails", api.CaseFailed, failed(api.FailureDevice, "gone"), failed(api.FailureTest, "no\nmore"), failed("", "again")),
		newCase("a.A", "flakes", api.CaseFlaky, failed(api.FailureCrash, "boom"), failed(api.FailureTest, "no"), passed()),
		newCase("a.A", "skips", api.CaseSkipped, api.Attempt{State: api.CaseSkipped, Message: "ignored"}),
		newCase("a.B", "waits", api.CaseNotRun, api.Attempt{State: api.CaseFailed, Code: api.CodeCancelled, Message: "cancelled"}),
		newCase("a.B", "waits", "", passed()),
		newCase("a.B", "bare", api.CaseFailed),
		onSecond,
	)
	r.Errors = []string{"the disk is full"}
	root := junit(t, r)
	if diff := cmp.Diff([]string{
		"checkout: 10 tests, 2 failures, 4 errors",
		"a.A: 4 tests, 1 failures, 0 errors, 1 skipped",
		"  passes 1.500",
		"  fails 0.250 failure(no) rerunFailure(again) rerunError(Device fault: gone)",
		"  flakes 1.500 flakyFailure(no) flakyError(Crash: boom)",
		"  skips 0.000 skipped(ignored)",
		"a.B: 4 tests, 1 failures, 3 errors, 0 skipped",
		"  crashes 0.250 error(Crash: boom) rerunError(ANR: stuck)",
		"  waits 0.000 error(not run: the run ended before it had a verdict) rerunError(Stopped: cancelled)",
		"  waits (2) 1.500 error(not run: the run ended before it had a verdict)",
		"  bare 0.000 failure(it failed, and gave no reason)",
		"flows.v1_2.pay: 1 tests, 0 failures, 0 errors, 0 skipped",
		"  pay [Android 2] 1.500",
		"superfarm: 1 tests, 0 failures, 1 errors, 0 skipped",
		"  run 0.000 error(the disk is full)",
	}, outline(root)); diff != "" {
		t.Error(diff)
	}
}

func TestAFlowsPropertiesAreWhereMaestroPutsThem(t *testing.T) {
	c := newCase("pay.yaml", "pay", api.CasePassed, passed())
	c.Properties = map[string]string{"junitId": "7", "junitClassname": "shop.Pay", "owner": "<ada>"}
	got := junit(t, run(c)).Children[0].Children[0]
	all := got.Children[0].Children
	if got.attr("id") != "7" || got.attr("classname") != "shop.Pay" || len(all) != 1 || all[0].attr("name") != "owner" || all[0].attr("value") != "<ada>" {
		t.Errorf("got %+v", got)
	}
}

func TestACaseWithNoAndroidLeftSaysWhatBecameOfThem(t *testing.T) {
	r := run(newCase("A", "a", api.CaseNotRun))
	r.Androids[1].SetAside = "the app is not signed"
	if got := junit(t, r).Children[0].Children[0].Children[0].Text; !strings.HasSuffix(got, "verdict\nAndroid 2 was set aside: the app is not signed") {
		t.Errorf("got %q", got)
	}
}

func TestWhatWasNotRunIsNoPass(t *testing.T) {
	dry := run(newCase("A", "a", api.CasePassed, passed()))
	dry.DryRun = true
	for want, r := range map[string]api.SuiteReport{"nothing was run": run(), "dry run": dry} {
		root := junit(t, r)
		if lines := outline(root); !strings.Contains(lines[2], want) {
			t.Errorf("want %q in %q", want, lines)
		}
		if header := texts(page(t, r, nil), "h1")[0]; strings.Contains(header, "passed") {
			t.Errorf("%s: the page says %q", want, header)
		}
	}
}

func page(t fataler, r api.SuiteReport, files fs.FS) *html.Node {
	var out bytes.Buffer
	if err := report.HTML(&out, r, files); err != nil {
		t.Fatalf("%v", err)
	}
	doc, err := html.Parse(&out)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return doc
}

func attr(n *html.Node, key string) string {
	if i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key }); i >= 0 {
		return n.Attr[i].Val
	}
	return ""
}

// find returns the elements with a tag or a class.
func find(doc *html.Node, name string) (found []*html.Node) {
	for n := range doc.Descendants() {
		if n.Type == html.ElementNode && (n.Data == name || slices.Contains(strings.Fields(attr(n, "class")), name)) {
			found = append(found, n)
		}
	}
	return found
}

func texts(doc *html.Node, name string) (found []string) {
	for _, n := range find(doc, name) {
		var text strings.Builder
		for d := range n.Descendants() {
			if d.Type == html.TextNode {
				text.WriteString(d.Data)
			}
		}
		found = append(found, text.String())
	}
	return found
}

// picture returns a PNG, which noise keeps from being small.
func picture(width, height, noise int) *fstest.MapFile {
	img := image.NewGray(image.Rect(0, 0, width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(img.Pix[:noise])
	var out bytes.Buffer
	_ = png.Encode(&out, img)
	return &fstest.MapFile{Data: out.Bytes()}
}

func TestPage(t *testing.T) {
	r := everywhere("x")
	for id := 3; id <= 6; id++ {
		a := failed(api.FailureCrash, "boom")
		a.Android = id
		r.Cases = append(r.Cases, api.Case{Name: "same", Android: &id, State: api.CaseFailed, Attempts: []api.Attempt{a}})
	}
	r.Cases = slices.Insert(r.Cases, 0, newCase("A", "fine", api.CasePassed, passed()))
	doc := page(t, r, fstest.MapFS{"shot.png": picture(100, 200, 0), "x": {Data: []byte("<svg onload=alert(1)>")}})
	var sections []string
	for _, n := range find(doc, "section") {
		sections = append(sections, attr(n, "id"))
	}
	for what, c := range map[string][2]any{
		"the verdict":          {texts(doc, "h1"), []string{"5 of 9 failed"}},
		"the order":            {sections, []string{"failed", "not_run", "flaky", "edits", "warnings", "timeline", "passed", "skipped"}},
		"one failure for many": {texts(doc, "where")[:2], []string{"Android 2", "Androids 3–6"}},
		"a crash's name":       {texts(doc, "kind"), []string{"The app crashed"}},
		"the notices":          {texts(doc, "notice"), []string{"The run failed: x", "Android 2 (x) was set aside: x"}},
		"one edit for three":   {len(find(doc, "ins")), 1},
		"only real pictures":   {len(find(doc, "img")), 3},
		"the nearest's box":    {attr(find(doc, "box")[0], "style"), "left:10%;width:50%;top:20%;height:10%"},
	} {
		if diff := cmp.Diff(c[1], c[0]); diff != "" {
			t.Errorf("%s: %s", what, diff)
		}
	}
	ids := map[string]bool{}
	for n := range doc.Descendants() {
		ids["#"+attr(n, "id")] = true
	}
	for _, link := range find(doc, "a") {
		if !ids[attr(link, "href")] {
			t.Errorf("a link leads to %q", attr(link, "href"))
		}
	}
	for _, img := range find(doc, "img") {
		if !strings.HasPrefix(attr(img, "src"), "data:image/png;base64,") {
			t.Errorf("a picture is at %.40q", attr(img, "src"))
		}
	}
}

// shape is a page's tags and the names of their attributes.
func shape(doc *html.Node) (names []string) {
	for n := range doc.Descendants() {
		// Stacks and edits have an element for each line.
		if n.Type == html.ElementNode && n.Parent.Data != "pre" {
			names = append(names, n.Data)
			for _, a := range n.Attr {
				names = append(names, "@"+a.Key)
			}
		}
	}
	return names
}

func TestTextStaysText(t *testing.T) {
	files := fstest.MapFS{"shot.png": picture(100, 200, 0)}
	plain := shape(page(t, everywhere("x"), files))
	if slices.Contains(plain, "script") || slices.Contains(plain, "link") {
		t.Error("the page runs or loads something")
	}
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		`"><script>alert(1)</script>`, "</pre></title></style><img src=x onerror=y>", "]]>", "<!--", "&amp;", "\x00\x1b[31m", "\xff\xfe",
		"\uffff", "\u202e", "[[ATTACHMENT|/etc/passwd]]", "\r\n", "' onclick='",
	}))
	rapid.Check(t, func(t *rapid.T) {
		r := everywhere("x" + strings.Join(rapid.SliceOfN(piece, 1, 4).Draw(t, "text"), "") + "x")
		doc := page(t, r, files)
		if diff := cmp.Diff(plain, shape(doc)); diff != "" || len(find(doc, "script")) > 0 {
			t.Fatal(diff)
		}
		root := junit(t, r)
		for _, c := range root.Children[0].Children {
			for _, child := range c.Children {
				if strings.HasPrefix(child.XMLName.Local, "system-") && strings.Contains(child.Text, "[[ATTACHMENT|") {
					t.Fatalf("a CI server would publish a file: %q", child.Text)
				}
			}
		}
	})
	root := junit(t, everywhere("a <b> ]]> \x1b é"))
	if got := root.Children[0].Children[0].attr("name"); got != "a <b> ]]> ␛ é" {
		t.Errorf("a name came back as %q", got)
	}
}

type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func TestALargeRunMakesABoundedPage(t *testing.T) {
	r := everywhere(strings.Repeat("long text ", 100))
	heavy := r.Cases[0]
	f := heavy.Attempts[0].Run.Failure
	f.Logcat, f.Screen.Elements = slices.Repeat(f.Logcat, 300), slices.Repeat(f.Screen.Elements, 10)
	for i := range 1000 {
		heavy.Name = fmt.Sprint("case ", i)
		r.Cases = append(r.Cases, heavy)
	}
	r.Cases = append(r.Cases, slices.Repeat([]api.Case{newCase("A", "fine", api.CasePassed, passed())}, 10_000)...)
	var out bytes.Buffer
	if err := report.HTML(&out, r, fstest.MapFS{"shot.png": picture(100, 200, 20_000)}); err != nil {
		t.Fatal(err)
	}
	if out.Len() > 25<<20 || !bytes.Contains(out.Bytes(), []byte("case 999")) || !bytes.Contains(out.Bytes(), []byte("some detail is left out")) {
		t.Errorf("the page has %d bytes, and must name every failure and say what it lacks", out.Len())
	}
}

func TestPicturesAreScaledAndBounded(t *testing.T) {
	files := fstest.MapFS{"shot.png": picture(600, 1200, 100_000), "small.png": picture(250, 250, 60_000)}
	r := everywhere("x")
	r.Cases = r.Cases[1:2]
	if img := find(page(t, r, files), "img")[0]; !strings.HasPrefix(attr(img, "src"), "data:image/jpeg") || attr(img, "width") != "600" {
		t.Errorf("a large picture became %.30q", attr(img, "src"))
	}
	a := passed()
	a.Artifacts = []api.Artifact{{Path: "small.png", Type: "image/png"}}
	var size counter
	if err := report.HTML(&size, run(slices.Repeat([]api.Case{newCase("A", "a", api.CasePassed, a)}, 400)...), files); err != nil || size > 13<<20 || size < 10<<20 {
		t.Errorf("the page has %d bytes (%v)", size, err)
	}
}
