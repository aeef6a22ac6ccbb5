package server

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/version"
)

// Metrics is what /metrics reports. No label holds a caller's or a device's text.
type Metrics struct {
	registry  *prometheus.Registry
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	tasks     *prometheus.CounterVec
	results   *prometheus.CounterVec
}

// NewMetrics returns metrics that start at zero.
func NewMetrics() *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		requests: counter("sf_http_requests_total", "HTTP requests answered.", "route", "status"),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sf_http_request_duration_seconds", Help: "Time to answer an HTTP request.", Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}, []string{"route"}),
		tasks:   counter("sf_tasks_total", "Tasks that have ended.", "kind", "state"),
		results: counter("sf_task_results_total", "Results on single Androids, of tasks that have ended.", "kind", "ok"),
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{Name: "sf_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.Version}})
	build.Set(1)
	m.registry.MustRegister(m.requests, m.durations, m.tasks, m.results, build,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// TaskEnded counts a task.
func (m *Metrics) TaskEnded(t api.Task) {
	m.tasks.WithLabelValues(t.Kind, string(t.State)).Inc()
	m.results.WithLabelValues(t.Kind, "true").Add(float64(t.Total - len(t.Failed)))
	m.results.WithLabelValues(t.Kind, "false").Add(float64(len(t.Failed)))
}

func (m *Metrics) observe(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.durations.WithLabelValues(route).Observe(took.Seconds())
}

// Watch adds the gauges that are read from the farm at each scrape.
func (m *Metrics) Watch(f *farm.Farm, tasks *task.Manager) {
	androids := prometheus.NewDesc("sf_androids", "Androids by runtime and state.", []string{"runtime", "state"}, nil)
	active := prometheus.NewDesc("sf_tasks_active", "Tasks that are running.", nil, nil)
	m.registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		instances, _ := f.List(auth.Daemon(), "all")
		counts := map[[2]string]int{}
		for _, instance := range instances {
			counts[[2]string{instance.Runtime, string(instance.State)}]++
		}
		for _, runtime := range f.Runtimes() {
			for _, state := range []api.State{api.StateMissing, api.StateStopped, api.StateStarting, api.StateRunning, api.StateBooted, api.StateError} {
				out <- prometheus.MustNewConstMetric(androids, prometheus.GaugeValue, float64(counts[[2]string{runtime, string(state)}]), runtime, string(state))
			}
		}
		running, _ := tasks.List(context.Background(), auth.Daemon(), task.Filter{Active: true})
		out <- prometheus.MustNewConstMetric(active, prometheus.GaugeValue, float64(len(running)))
	}))
}
