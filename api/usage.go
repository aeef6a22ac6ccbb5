package api

import "time"

// Usage is what the farm's machine and its Androids use. What cannot be measured is left out.
type Usage struct {
	IntervalSeconds float64        `json:"interval_seconds" doc:"Between two samples."`
	Samples         []UsageSample  `json:"samples" doc:"Oldest first, of the last hour at most."`
	Androids        []AndroidUsage `json:"androids" doc:"The running ones whose runtime can measure them, sorted by id."`
}

// UsageSample is the daemon's machine at one time.
type UsageSample struct {
	Time        time.Time `json:"time"`
	CPU         *float64  `json:"cpu,omitempty" doc:"Percent of all cores, from 0 to 100."`
	MemoryUsed  *int64    `json:"memory_used,omitempty" doc:"Bytes."`
	MemoryTotal *int64    `json:"memory_total,omitempty" doc:"Bytes."`
	DiskFree    *int64    `json:"disk_free,omitempty" doc:"Bytes, where the farm's home is."`
	Booted      int       `json:"booted" doc:"How many Androids are booted."`
	Tasks       int       `json:"tasks" doc:"How many tasks have not ended."`
}

// AndroidUsage is what one Android used when it was last measured.
type AndroidUsage struct {
	ID     int      `json:"id"`
	CPU    *float64 `json:"cpu,omitempty" doc:"Percent of one core."`
	Memory *int64   `json:"memory,omitempty" doc:"Bytes."`
}
