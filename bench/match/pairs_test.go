// Package match_test measures the matcher on real screens. docs/matcher.md has the method and the figures.
package match_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/lab"
)

var explain = flag.String("explain", "", "print each miss and wrong answer of the tallies whose name has this `text`")

// tally counts the answers to questions whose truth is known.
type tally struct {
	name                             string
	there, gone, found, wrong, doubt int
}

// ask puts one question. right holds the nodes that are the element now: none if it is gone.
func (c *tally) ask(where string, old *uitree.Node, sig match.Signature, tree *uitree.Tree, right []*uitree.Node) {
	r := match.Find(sig, tree, match.DefaultThreshold)
	if len(right) > 0 {
		c.there++
	} else {
		c.gone++
	}
	verdict := "missed"
	switch {
	case slices.Contains(right, r.Node):
		c.found++
		return
	case r.Node != nil:
		c.wrong++
		verdict = "WRONG " + show(r.Node)
	case len(right) == 0:
		return
	}
	if *explain != "" && strings.Contains(c.name, *explain) {
		fmt.Printf("%s: %s %v %.20q: %s: %s\n", where, show(old), sig.Is, slices.Concat(sig.Inside, sig.Row), verdict, r.Reason)
	}
}

func show(n *uitree.Node) string {
	return fmt.Sprintf("%d %s %s %.24q", n.N, n.Class[strings.LastIndex(n.Class, ".")+1:], n.ID[strings.Index(n.ID, "/")+1:], n.Text+n.Desc)
}

func (c *tally) add(d *tally) {
	c.there, c.gone, c.found, c.wrong, c.doubt = c.there+d.there, c.gone+d.gone, c.found+d.found, c.wrong+d.wrong, c.doubt+d.doubt
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

func (c *tally) foundRate() float64 { return percent(c.found, c.there) }

// wrongRate is a share of the answers given, not of the questions, which would flatter.
func (c *tally) wrongRate() float64 { return percent(c.wrong, c.found+c.wrong) }

func (c *tally) String() string {
	return fmt.Sprintf("%-32s found %5d of %5d (%6.2f%%), wrong %3d (%.2f%% of answers); %4d gone, %3d undecidable",
		c.name, c.found, c.there, c.foundRate(), c.wrong, c.wrongRate(), c.gone, c.doubt)
}

func (c *tally) require(t *testing.T, found, wrong float64) {
	t.Helper()
	t.Log(c)
	if c.foundRate() < found || c.wrongRate() >= wrong {
		t.Errorf("%s: want at least %g%% found and under %g%% wrong", c.name, found, wrong)
	}
}

func load(t testing.TB, path string) *uitree.Tree {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	tree, err := uitree.Parse(data)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return tree
}

// group is one screen in several states.
type group struct {
	name     string
	heldOut  bool
	trees    []*uitree.Tree
	elements [][]string // for each, its cell in each tree
}

func groups(t *testing.T) []*group {
	data, err := os.ReadFile("testdata/truth.txt")
	if err != nil {
		t.Fatal(err)
	}
	var all []*group
	var g *group
	for line := range strings.Lines(string(data)) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#":
		case words[0] == "group":
			g = &group{name: words[1], heldOut: len(all)%3 == 2}
			all = append(all, g)
		case words[0] == "file":
			g.trees = append(g.trees, load(t, lab.Corpus(t, "pairs", g.name, words[1])))
		default:
			for _, word := range words {
				g.elements = append(g.elements, strings.Split(word, ","))
			}
		}
	}
	return all
}

// truth returns what node n of tree i is in tree j.
func (g *group) truth(t *testing.T, i int, n *uitree.Node, j int) (right []*uitree.Node, decided bool) {
	labelled := false
	for _, cells := range g.elements {
		if cells[i] != strconv.Itoa(n.N) {
			continue
		}
		if labelled = true; cells[j] == "?" {
			return nil, false
		}
		if m, err := strconv.Atoi(cells[j]); err == nil {
			right = append(right, g.trees[j].Nodes[m])
		}
	}
	if !labelled {
		t.Fatalf("%s: node %d of file %d has no label", g.name, n.N, i)
	}
	return right, true
}

func (g *group) pair(i, j int) string { return fmt.Sprintf("%.22s %c>%c", g.name, 'a'+i, 'a'+j) }

// split keeps apart the third of the groups that the first round of tuning did not see.
type split struct{ tuned, heldOut tally }

func newSplit(name string) *split {
	return &split{tally{name: name + ", first two thirds"}, tally{name: name + ", last third"}}
}

func (s *split) of(g *group) *tally {
	if g.heldOut {
		return &s.heldOut
	}
	return &s.tuned
}

func (s *split) total(t *testing.T, name string) *tally {
	t.Log(&s.tuned)
	t.Log(&s.heldOut)
	all := &tally{name: name + ", all"}
	all.add(&s.tuned)
	all.add(&s.heldOut)
	return all
}

// Every listed element of every file is sought in every other file of its group.
func TestPairs(t *testing.T) {
	s := newSplit("pairs")
	for _, g := range groups(t) {
		for i, old := range g.trees {
			for _, n := range old.Compact() {
				sig := match.Describe(old, n)
				for j, now := range g.trees {
					if i == j {
						continue
					}
					if right, decided := g.truth(t, i, n, j); decided {
						s.of(g).ask(g.pair(i, j), n, sig, now, right)
					} else {
						s.of(g).doubt++
					}
				}
			}
		}
	}
	s.total(t, "pairs").require(t, 98, 0.5)
}

// hideIDs takes the ids off a tree, and returns the visible nodes that had each.
func hideIDs(tree *uitree.Tree) map[string][]*uitree.Node {
	byID := map[string][]*uitree.Node{}
	for _, n := range tree.Nodes {
		if n.ID != "" && n.Visible() {
			byID[n.ID] = append(byID[n.ID], n)
		}
		n.ID = ""
	}
	return byID
}

// Here the truth owes nothing to anyone's reading: a node whose id occurs once
// in each file is the one with that id.
//
// An id that the other file lacks is weaker truth, since apps rename them. Those
// nodes are counted apart, and the answers for listed ones checked with the labels.
func TestPairsWithIDsHidden(t *testing.T) {
	listed, layouts := newSplit("no ids, listed"), newSplit("no ids, layouts")
	lacking, relabelled := &tally{name: "no ids, id is gone"}, &tally{name: "  its listed ones, by the labels"}
	for _, g := range groups(t) {
		var ids []map[string][]*uitree.Node
		for _, tree := range g.trees {
			ids = append(ids, hideIDs(tree))
		}
		for i, old := range g.trees {
			compact := old.Compact()
			for id, nodes := range ids[i] {
				n, c := nodes[0], layouts.of(g)
				if slices.Contains(compact, n) {
					c = listed.of(g)
				}
				sig := match.Describe(old, n)
				for j, now := range g.trees {
					switch {
					case i == j:
					case len(nodes) > 1 || len(ids[j][id]) > 1:
						c.doubt += len(nodes)
					case len(ids[j][id]) == 1:
						c.ask(g.pair(i, j), n, sig, now, ids[j][id])
					default:
						lacking.ask(g.pair(i, j), n, sig, now, nil)
						if c != listed.of(g) {
							continue
						}
						if right, decided := g.truth(t, i, n, j); decided {
							relabelled.ask(g.pair(i, j), n, sig, now, right)
						} else {
							relabelled.doubt++
						}
					}
				}
			}
		}
	}
	all := &tally{name: "no ids, with \"id is gone\""}
	for _, c := range []*tally{listed.total(t, "no ids, listed"), layouts.total(t, "no ids, layouts")} {
		c.require(t, 85, 2)
		all.add(c)
	}
	all.add(lacking)
	t.Log(lacking)
	t.Log(relabelled)
	all.require(t, 85, 2)
}
