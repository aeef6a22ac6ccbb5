package setup

// overwritten lists the kernel settings that no namespace covers and that
// Android 9 to 16 write, with the values that they are known to write.
//
// Two are left out because Android needs them to take effect: kernel.pid_max, as
// its 32-bit programs abort on a process id above 65535, and
// kernel.unprivileged_bpf_disabled.
var overwritten = []struct {
	name    string
	android []string
}{
	{"abi.swp", []string{"1"}},
	{"kernel.hung_task_check_count", []string{"65535"}},
	{"kernel.hung_task_panic", []string{"1"}},
	{"kernel.hung_task_timeout_secs", []string{"0"}},
	{"kernel.hung_task_warnings", []string{"65535"}},
	{"kernel.kptr_restrict", []string{"2"}}, // from Android 11, written before any script runs
	{"kernel.modprobe", []string{""}},
	{"kernel.panic_on_oops", []string{"1"}},
	{"kernel.perf_cpu_time_max_percent", []string{"25"}},
	{"kernel.perf_event_max_sample_rate", []string{"100000"}},
	{"kernel.perf_event_mlock_kb", []string{"516"}},
	{"kernel.perf_event_paranoid", []string{"-1", "1", "3"}},
	{"kernel.randomize_va_space", []string{"2"}},
	{"kernel.sched_child_runs_first", []string{"0"}},
	{"kernel.sched_latency_ns", []string{"10000000"}},
	{"kernel.sched_rt_period_us", []string{"1000000"}},
	{"kernel.sched_rt_runtime_us", []string{"950000"}},
	{"kernel.sched_tunable_scaling", []string{"0"}},
	{"kernel.sched_wakeup_granularity_ns", []string{"2000000"}},
	{"kernel.sysrq", []string{"0"}},
	{"vm.dirty_background_ratio", []string{"5"}},
	{"vm.dirty_expire_centisecs", []string{"200"}},
	{"vm.mmap_min_addr", []string{"32768"}},
	{"vm.mmap_rnd_bits", []string{"24", "32", "33"}},
	{"vm.mmap_rnd_compat_bits", []string{"16"}},
	{"vm.overcommit_memory", []string{"1"}},
	{"vm.watermark_boost_factor", []string{"0"}},
	{"vm.watermark_scale_factor", nil},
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
