package junit

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const initializationError = "initializationError"

var sizes = map[string]string{
	"small": "androidx.test.filters.SmallTest", "medium": "androidx.test.filters.MediumTest", "large": "androidx.test.filters.LargeTest",
}

// testArg is a class, or one method of it.
type testArg struct{ class, method string }

// parseClasses reads a list as ClassesArgTokenizer does: in a method, a comma
// is safe only before the first closing bracket.
func parseClasses(list string) ([]testArg, error) {
	var args []testArg
	for rest := list; rest != ""; {
		end := strings.IndexAny(rest, "#,")
		if end < 0 {
			return append(args, testArg{class: rest}), nil
		}
		arg, hasMethod := testArg{class: rest[:end]}, rest[end] == '#'
		if rest = rest[end+1:]; hasMethod {
			for end = 0; end < len(rest) && rest[end] != ','; end++ {
				if closing, ok := map[byte]byte{'[': ']', '(': ')'}[rest[end]]; ok {
					skip := strings.IndexByte(rest[end:], closing)
					if skip < 0 {
						return nil, fmt.Errorf("java.lang.IllegalStateException: Could not find closing param %c in input %s", closing, list)
					}
					end += skip
				}
			}
			arg.method, rest = rest[:end], rest[min(end+1, len(rest)):]
		}
		args = append(args, arg)
	}
	return args, nil
}

// request chooses tests as TestRequestBuilder does.
type request struct {
	*run
	classes, notClasses []testArg
	pattern             *regexp.Regexp
	with, without       []string // annotations
}

// choose returns the classes to run, each with only its chosen tests.
func (r *run) choose(s *Suite) ([]Class, error) {
	q := request{run: r, with: r.annotations(s, "annotation"), without: r.annotations(s, "notAnnotation")}
	var err error
	if q.classes, err = parseClasses(r.Args["class"]); err != nil {
		return nil, err
	}
	if q.notClasses, err = parseClasses(r.Args["notClass"]); err != nil {
		return nil, err
	}
	if q.pattern, err = regexp.Compile(r.Args["tests_regex"]); err != nil {
		return nil, fmt.Errorf("java.util.regex.PatternSyntaxException: %w", err)
	}
	var chosen []Class
	for _, c := range q.load(s) {
		if c.Before == Ignore {
			c.Tests = []Test{{Name: "null", Outcome: Ignore}}
		}
		var tests []Test
		for _, t := range c.Tests {
			if t.Name = strings.ReplaceAll(t.Name, "{pid}", strconv.Itoa(r.PID)); q.wants(c, t) {
				tests = append(tests, t)
			}
		}
		if c.Tests = tests; len(tests) > 0 && !slices.Contains(q.notClasses, testArg{class: c.Name}) {
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

// annotations drops those that the APK lacks, with only a line in the log.
func (r *run) annotations(s *Suite, key string) []string {
	return slices.DeleteFunc(split(r.Args[key]), func(name string) bool {
		known := strings.HasPrefix(name, "androidx.test.filters.") || slices.ContainsFunc(s.Classes, func(c Class) bool {
			return slices.Contains(c.Annotations, name) || slices.ContainsFunc(c.Tests, func(t Test) bool { return slices.Contains(t.Annotations, name) })
		})
		if !known {
			r.Log('E', "TestRequestBuilder", "Could not find annotation class: "+name)
		}
		return !known
	})
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// load returns the classes that are named. Only if none is do packages count.
func (q request) load(s *Suite) []Class {
	var loaded []Class
	for _, arg := range q.classes {
		named := func(c Class) bool { return c.Name == arg.class }
		if i := slices.IndexFunc(s.Classes, named); slices.ContainsFunc(loaded, named) {
			continue
		} else if i >= 0 {
			loaded = append(loaded, s.Classes[i])
		} else {
			loaded = append(loaded, Class{Name: arg.class, Tests: []Test{{Name: initializationError}}})
		}
	}
	if len(q.classes) > 0 {
		return loaded
	}
	packages, notPackages := split(q.Args["package"]), split(q.Args["notPackage"])
	return slices.DeleteFunc(slices.Clone(s.Classes), func(c Class) bool {
		in := func(pkg string) bool { return strings.HasPrefix(c.Name, pkg+".") }
		return len(packages) > 0 && !slices.ContainsFunc(packages, in) || slices.ContainsFunc(notPackages, in)
	})
}

var numbered = regexp.MustCompile(`\[\d+\]$`)

func (q request) wants(c Class, t Test) bool {
	has := func(annotation string) bool {
		return slices.Contains(t.Annotations, annotation) || slices.Contains(c.Annotations, annotation)
	}
	root := numbered.ReplaceAllString(t.Name, "")
	names := func(arg testArg) bool { return arg.class == c.Name && (arg.method == t.Name || arg.method == root) }
	narrowed := slices.ContainsFunc(q.classes, func(arg testArg) bool { return arg.class == c.Name && arg.method != "" })
	if size, ok := sizes[q.Args["size"]]; ok && size != sizeOf(t.Annotations, c.Annotations) {
		return false
	}
	return t.MinSDK <= q.SDK && q.pattern.MatchString(c.Name+"#"+t.Name) &&
		(!narrowed || t.Name == initializationError || slices.ContainsFunc(q.classes, names)) && !slices.ContainsFunc(q.notClasses, names) &&
		!slices.ContainsFunc(q.with, func(a string) bool { return !has(a) }) && !slices.ContainsFunc(q.without, has)
}

// sizeOf returns a test's own size, or else its class's.
func sizeOf(test, class []string) string {
	for _, annotation := range slices.Concat(test, class) {
		for _, size := range sizes {
			if annotation == size {
				return size
			}
		}
	}
	return ""
}
