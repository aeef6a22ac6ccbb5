package train

import (
	"cmp"
	"slices"
)

const (
	// gap is the cost of a step that has no partner.
	gap = 0.30
	// floor is the least similarity at which two steps can be partners.
	floor = 0.35
)

// A column holds the steps that are taken for the same, at most one from each path.
type column []*step

// align lines the paths up, in their order. Each is aligned with all that went
// before and not with the first alone, so the first has no more say than the rest.
func align(paths []*path) []column {
	var columns []column
	for merged, p := range paths {
		columns = merge(columns, merged, p.steps)
	}
	return columns
}

// merge is Needleman-Wunsch between a path and the columns of some others.
func merge(columns []column, others int, steps []*step) []column {
	type cell struct {
		score        float64
		column, step bool // which of the two the best way from here takes
	}
	table := make([][]cell, len(columns)+1)
	for i := len(columns); i >= 0; i-- {
		table[i] = make([]cell, len(steps)+1)
		for j := len(steps); j >= 0; j-- {
			best := &table[i][j]
			offer := func(c cell) {
				if !best.column && !best.step || c.score > best.score {
					*best = c
				}
			}
			if i < len(columns) && j < len(steps) {
				if support := columns[i].support(steps[j]); support > 0 {
					offer(cell{table[i+1][j+1].score + support/float64(others), true, true})
				}
			}
			if i < len(columns) {
				offer(cell{table[i+1][j].score - gap, true, false})
			}
			if j < len(steps) {
				offer(cell{table[i][j+1].score - gap, false, true})
			}
		}
	}

	var merged []column
	for i, j := 0, 0; i < len(columns) || j < len(steps); {
		var c column
		best := table[i][j]
		if best.column {
			c = columns[i]
			i++
		}
		if best.step {
			c = append(c, steps[j])
			j++
		}
		merged = append(merged, c)
	}
	return merged
}

// support adds up how much each step of the column is like s. As a sum, it draws
// a step that could join either of two columns to the fuller one.
func (c column) support(s *step) (sum float64) {
	for _, member := range c {
		if alike := similarity(member, s); alike >= floor {
			sum += alike
		}
	}
	return sum
}

// sortByAgreement puts the path that has most in common with the others first
// and, among equals, the newest.
func sortByAgreement(paths []*path) {
	counts := map[*path]map[string]int{}
	for _, p := range paths {
		counts[p] = map[string]int{}
		for _, s := range p.steps {
			counts[p][s.Intent]++
		}
	}
	agreement := map[*path]int{}
	for _, a := range paths {
		for _, b := range paths {
			shared := 0
			for intent, n := range counts[a] {
				shared += min(n, counts[b][intent])
			}
			agreement[a] -= len(a.steps) + len(b.steps) - 2*shared
		}
	}
	slices.Reverse(paths)
	slices.SortStableFunc(paths, func(a, b *path) int { return cmp.Compare(agreement[b], agreement[a]) })
}
