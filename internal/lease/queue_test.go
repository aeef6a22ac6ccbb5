package lease

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

// However others come and go, the number of grants that pass a request has a bound.
func TestNoRequestIsPassedForEver(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := &Service{leases: map[string]*lease{}}
		var n int64
		ask := func(owner string, count int) *lease {
			n++
			l := &lease{n: n, record: record{Lease: api.Lease{ID: string(rune(n)), State: api.LeaseQueued, Owner: owner, LeaseTerms: api.LeaseTerms{Count: count}}}}
			l.Turn = turnFor(s.clock, s.where(func(other *lease) bool { return other.Owner == owner }))
			s.leases[l.ID] = l
			return l
		}
		owners := []string{"a", "b", "c"}
		var last *lease
		ticks := 0
		for _, count := range rapid.SliceOfN(rapid.IntRange(1, 4), 1, 8).Draw(t, "its token's requests") {
			last, ticks = ask("patient", count), ticks+count
		}
		for grants := 0; s.leases[last.ID] != nil; grants++ {
			if grants > ticks*(len(owners)+1) {
				t.Fatalf("%d grants have passed it", grants)
			}
			for _, owner := range rapid.SliceOfN(rapid.SampledFrom(owners), 1, 4).Draw(t, "newcomers") {
				ask(owner, 1)
			}
			head := s.queue()[0]
			s.advance(head)
			delete(s.leases, head.ID)
		}
	})
}
