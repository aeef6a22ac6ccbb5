package setup

// overwritten lists the kernel settings that no namespace covers and that
// Android 9 to 16 write, with the value that they write, or "" if it varies.
//
// Two are left out because Android needs them to take effect: kernel.pid_max, as
// its 32-bit programs abort on a process id above 65535, and
// kernel.unprivileged_bpf_disabled.
var overwritten = []struct{ name, android string }{
	{"abi.swp", "1"},
	{"kernel.hung_task_check_count", "65535"},
	{"kernel.hung_task_panic", "1"},
	{"kernel.hung_task_timeout_secs", "0"},
	{"kernel.hung_task_warnings", "65535"},
	{"kernel.kptr_restrict", "2"}, // from Android 11, written before any script runs
	{"kernel.modprobe", ""},
	{"kernel.panic_on_oops", "1"},
	{"kernel.perf_cpu_time_max_percent", "25"},
	{"kernel.perf_event_max_sample_rate", "100000"},
	{"kernel.perf_event_mlock_kb", "516"},
	{"kernel.perf_event_paranoid", ""},
	{"kernel.randomize_va_space", "2"},
	{"kernel.sched_child_runs_first", "0"},
	{"kernel.sched_latency_ns", "10000000"},
	{"kernel.sched_rt_period_us", "1000000"},
	{"kernel.sched_rt_runtime_us", "950000"},
	{"kernel.sched_tunable_scaling", "0"},
	{"kernel.sched_wakeup_granularity_ns", "2000000"},
	{"kernel.sysrq", "0"},
	{"vm.dirty_background_ratio", "5"},
	{"vm.dirty_expire_centisecs", "200"},
	{"vm.mmap_min_addr", "32768"},
	{"vm.mmap_rnd_bits", ""},
	{"vm.mmap_rnd_compat_bits", "16"},
	{"vm.overcommit_memory", "1"},
	{"vm.watermark_boost_factor", "0"},
	{"vm.watermark_scale_factor", ""},
}

// overwrittenFiles are the like outside /proc/sys.
var overwrittenFiles = []string{"/sys/kernel/mm/lru_gen/enabled", "/sys/power/sync_on_suspend"}

// triggers act when written to, and hold nothing to copy. Init also gives some
// of them to user 1000, who on the host is a person. Through sysrq-trigger an
// Android that fails to shut down kills every process, or crashes the kernel.
var triggers = []string{
	"/proc/sys/vm/drop_caches",
	"/proc/sysrq-trigger",
	"/sys/block/zram0/idle",
	"/sys/block/zram0/writeback",
	"/sys/power/state",
}
