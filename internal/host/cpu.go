package host

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// CPU is one processor thread.
type CPU struct {
	ID int
	// Core is the lowest ID among the threads of its core.
	Core int
	// Efficiency says that it is a slow core of a processor with two kinds.
	Efficiency bool
}

const cpuDir = "/sys/devices/system/cpu"

// Threads counts the threads that are online, or returns 0.
func (m Machine) Threads() int { return len(cpuList(m.Text(cpuDir + "/online"))) }

// Ticks returns how long all threads together have worked since the boot, and how
// long they have been there, in one unit. Both are 0 if the machine does not tell.
func (m Machine) Ticks() (busy, all uint64) {
	// Guests' time, which follows these, is part of user and nice already.
	var user, nice, system, idle, iowait, irq, softirq, steal uint64
	if _, err := fmt.Sscanf(m.Text("/proc/stat"), "cpu %d %d %d %d %d %d %d %d", &user, &nice, &system, &idle, &iowait, &irq, &softirq, &steal); err != nil {
		return 0, 0
	}
	busy = user + nice + system + irq + softirq + steal
	return busy, busy + idle + iowait
}

// CPUs returns the threads that are online, by ID.
func (m Machine) CPUs() ([]CPU, error) {
	online := cpuList(m.Text(cpuDir + "/online"))
	if len(online) == 0 {
		return nil, unreadable("processors", cpuDir+"/online")
	}
	// Intel names its small cores. Arm tells them by capacity, and AMD by speed.
	small := cpuList(m.Text("/sys/devices/cpu_atom/cpus"))
	for _, measure := range []string{"cpu_capacity", "cpufreq/cpuinfo_max_freq"} {
		if len(small) == 0 {
			small = m.weaker(online, measure)
		}
	}
	cpus := make([]CPU, len(online))
	for i, id := range online {
		siblings := cpuList(m.Text(fmt.Sprintf("%s/cpu%d/topology/thread_siblings_list", cpuDir, id)))
		cpus[i] = CPU{ID: id, Core: slices.Min(append(siblings, id)), Efficiency: slices.Contains(small, id)}
	}
	return cpus, nil
}

// weaker returns the threads with under three quarters of the best one's
// measure. Cores of one kind differ too, but by a few percent.
func (m Machine) weaker(ids []int, measure string) (weak []int) {
	values := make([]int64, len(ids))
	for i, id := range ids {
		values[i], _ = m.Number(fmt.Sprintf("%s/cpu%d/%s", cpuDir, id, measure))
	}
	best := slices.Max(values)
	for i, value := range values {
		if value > 0 && value*4 < best*3 {
			weak = append(weak, ids[i])
		}
	}
	return weak
}

// Pin chooses count threads for an Android by a policy of resources.cpu_pinning:
// those in fewest of the sets already taken, with a core's threads together. A
// count of 0 takes all that the policy allows, and a processor with one kind of
// core is all allowed. It returns a set such as "2,3", or "" for no pinning.
func Pin(cpus []CPU, policy string, count float64, taken []string) (cpuset string) {
	if policy == "" || policy == "none" || policy == "spread" && count <= 0 {
		return ""
	}
	pool := slices.DeleteFunc(slices.Clone(cpus), func(c CPU) bool {
		return policy == "performance" && c.Efficiency || policy == "efficiency" && !c.Efficiency
	})
	if len(pool) == 0 {
		pool = slices.Clone(cpus)
	}
	uses := map[int]int{}
	for _, set := range taken {
		for _, id := range cpuList(set) {
			uses[id]++
		}
	}
	slices.SortFunc(pool, func(a, b CPU) int { return cmp.Or(uses[a.ID]-uses[b.ID], a.Core-b.Core, a.ID-b.ID) })
	if count > 0 && count < float64(len(pool)) {
		pool = pool[:int(math.Ceil(count))]
	}
	slices.SortFunc(pool, func(a, b CPU) int { return a.ID - b.ID })
	ids := make([]string, len(pool))
	for i, c := range pool {
		ids[i] = strconv.Itoa(c.ID)
	}
	return strings.Join(ids, ",")
}

// maxCPUs is the most that Linux can be built for.
const maxCPUs = 8192

// cpuList reads a set such as "0-3,8" into rising IDs. Anything else is no set.
func cpuList(text string) []int {
	var in [maxCPUs]bool
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || last < first || last >= maxCPUs {
			return nil
		}
		for id := first; id <= last; id++ {
			in[id] = true
		}
	}
	var ids []int
	for id := range in {
		if in[id] {
			ids = append(ids, id)
		}
	}
	return ids
}
