package maestro

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/superfarm/superfarm/api"
)

// maxProblems is how many mistakes are listed before the rest are only counted.
const maxProblems = 100

// sortedProblems lists each mistake once, though an alias or a sub-flow may be
// read many times. Files are in the order of their first mistakes.
func (l *loader) sortedProblems() []api.Problem {
	rank := map[string]int{}
	for i, p := range slices.Backward(l.problems) {
		rank[p.File] = i
	}
	problems := slices.Compact(slices.SortedFunc(slices.Values(l.problems), func(a, b api.Problem) int {
		return cmp.Or(rank[a.File]-rank[b.File], a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	}))
	if more := len(problems) - maxProblems; more > 1 {
		problems[maxProblems].Message = fmt.Sprintf("%d more mistakes, from here on, are not listed", more)
		return problems[:maxProblems+1]
	}
	return problems
}
