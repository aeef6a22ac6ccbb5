package atlas

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func at(page string) Screen {
	return Screen{Page: Digest(page[:1]), View: Digest(page), Exact: Digest(page)}
}

func move(page, name string) Move { return Move{at(page).Page, Digest(page, name)} }

func TestAMoveIsIdleOnlyWhereItWas(t *testing.T) {
	var m Map
	save := move("a", "save")
	m.Note(save, at("a1"), at("a1"), false)
	m.Note(save, at("a2"), at("b"), false)
	if r := m.Result(save); !slices.Equal(r.Idle, []ID{at("a1").View}) || !r.Works || r.To != at("b").Page {
		t.Errorf("got %+v", r)
	}
	m.Note(save, at("a1"), at("b"), false)
	if r := m.Result(save); len(r.Idle) != 0 {
		t.Errorf("it has worked since, and is still idle: %+v", r)
	}
}

func TestBeyond(t *testing.T) {
	var m Map
	for _, link := range []string{"ab", "bc", "cd", "ba", "bx"} {
		m.Note(move(link[:1], link), at(link[:1]), at(link[1:]), link == "bx")
		m.Saw(at(link[1:]).Page, []string{"in " + link[1:]})
	}
	words := []string{"in a", "in b", "in c", "in d", "in x"}
	if got := m.Beyond(move("a", "ab"), words, 2, nil); !maps.Equal(got, map[string]int{"in b": 0, "in c": 1}) {
		t.Errorf("got %v", got)
	}
	if got := m.Beyond(move("a", "ab"), words, 9, []ID{at("c").Page}); !maps.Equal(got, map[string]int{"in b": 0}) {
		t.Errorf("around c: got %v", got)
	}
}

func TestAMapIsBounded(t *testing.T) {
	var m Map
	for i := range ID(2 * maxPages) {
		m.Note(Move{i, i}, at("a"), at("b"), false)
		m.Note(Move{0, i}, at("a"), at("b"), false)
		m.TookBack(i, Move{})
	}
	if k := m.known; len(k.Pages) != maxPages || len(k.Pages[0].Moves) != maxMoves || len(k.Aims) != maxAims {
		t.Errorf("%d pages, %d moves, %d aims", len(k.Pages), len(k.Pages[0].Moves), len(k.Aims))
	}
}

func TestStore(t *testing.T) {
	dir, route := filepath.Join(t.TempDir(), "maps"), []Move{move("a", "ab")}
	routeOf := func(s *Store, version string) []Move {
		m, done := s.Open("../app", version)
		defer func() {
			if err := done(); err != nil {
				t.Error(err)
			}
		}()
		return m.Route(1)
	}
	s := &Store{Dir: dir}
	m, done := s.Open("../app", "1")
	m.Saw(1, []string{"invoice"})
	m.Reached(1, route)
	if !slices.Equal(routeOf(s, "1"), route) {
		t.Error("two sessions at once do not share a map")
	}
	if err := done(); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if data, err := os.ReadFile(files[0]); err != nil || strings.Contains(string(data), "invoice") {
		t.Errorf("the file has %s, %v", data, err)
	}
	if later := (&Store{Dir: dir}); !slices.Equal(routeOf(later, "1"), route) || routeOf(later, "2") != nil {
		t.Error("a map must outlast its store, and hold for its version alone")
	}
	for _, damage := range []string{"", "{", `{"format":1,"pages":{"1":null},"aims":[null]}`, `{"format":99,"aims":[{"id":1,"route":[{}]}]}`} {
		if err := os.WriteFile(files[0], []byte(damage), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := routeOf(s, "1"); got != nil {
			t.Errorf("%q gave the route %v", damage, got)
		}
	}
}
