package places

import "testing"

func TestNobodyShutsTheOthersOut(t *testing.T) {
	var p Places
	take := func(holder string, want bool) (leave func()) {
		t.Helper()
		leave, ok := p.Take(holder, 2)
		if ok != want {
			t.Fatalf("%s got a place: %v", holder, ok)
		}
		return leave
	}
	first := take("greedy", true)
	take("greedy", true)
	take("greedy", false)
	other := take("other", true)
	take("other", false)

	first()
	first() // which frees no second place
	take("greedy", false)
	other()
	take("greedy", true)
	take("other", true)
}
