# Every setting that the original Super Farm has, away from its default, as PyYAML writes them.
version: 1
farm_name: Old farm
server: {host: 0.0.0.0, port: 8800, auth_required: false, tls_cert: /etc/farm/cert.pem, tls_key: /etc/farm/key.pem,
  session_hours: 24, max_upload_mb: 100, allowed_origins: ['https://farm.example.com'], audit_log: false,
  login_attempts_per_minute: 5, trusted_proxies: [10.0.0.1]}
docker: {binary: /usr/bin/docker, name_prefix: old, stop_timeout: 20, subnet_pool: 10.99.0.0/16, log_max_size: 1g, log_max_files: 3}
android:
  default_version: '11'
  width: 720
  height: 1280
  dpi: 320
  fps: 30
  extra_boot_args:
  - androidboot.use_memfd=1
  extra_props:
    persist.demo.on: '1'
  images:
    '9': {base: 'example/base:9', tag: 'example/ready:9', arm_translation: false, fps_property: ro.demo.fps}
    '15': {tag: 'example/ready:15'}
resources: {cpus: 1.5, memory_mb: 2048, memory_swap_mb: 4096, memory_reservation_mb: 512, cpu_pinning: efficiency,
  cpu_shares: 512, pids_limit: 8192, shm_mb: 128, oom_score_adj: 500}
gpu:
  mode: balanced
  prefer: igpu
  render_node: /dev/dri/renderD129
  assignment: least-instances
  vram_reserve_mb: 512
  clear_shader_cache_on_change: false
  balance: {per_igpu: 4, per_dgpu: 12, overflow: refuse}
  nvidia: {runtime_dir: /opt/venus, relay_dir: /opt/relay, socket_dir: /run/venus, icd: /etc/icd.json, debug: true, isolate_cards: false}
network:
  mode: gateway
  gateway: eu
  proxy: 10.0.0.2:3128
  killswitch: false
  allow_lan: true
  dns:
  - 192.0.2.53
  dns_leak_protection: false
  ipv6: true
  adb_bind: 0.0.0.0
  adb_port_base: 6000
  vpn: {provider: wireguard, selection: unique, profile: oslo, credentials: work, ping_seconds: 5, ping_restart_seconds: 60,
    connect_retry_max: 2, extra_args: [--mssfix, '1300'], public_ip_url: 'https://ip.example.com'}
  gateways:
    eu: {provider: wireguard, profile: oslo, credentials: work, subnet: 10.99.8.0/24}
device: {profile: fairphone-4, randomize_android_id: false, locale: pt-BR, timezone: America/Sao_Paulo, geo: '-23.55,-46.63',
  extra_props: {debug.demo: 'true'}}
performance:
  trim_packages: false
  trim_extra: [com.example.a]
  trim_keep: [com.example.b]
  disable_animations: false
  start_concurrency: 2
  start_stagger_seconds: 2.5
  boot_timeout: 300
  memory_guard_mb: 500
  enforce_capacity: true
  reserve_host_mb: 1024
  ksm: true
  swappiness: 100
  restart_policy: 'no'
  autostart: 0-3,tag:qa
  zram: {enabled: true, size_percent: 100, algorithm: lzo-rle}
stream: {thumbnail_fps: 0.5, thumbnail_width: 160, live_fps: 12, jpeg_quality: 80, max_viewers: 8, scrcpy_bitrate: 4M,
  scrcpy_max_size: 1024, scrcpy_max_fps: 30, scrcpy_extra_args: [--no-audio], h264: 'off'}
media:
  camera: {enabled: true, slots: 8, device_base: 50, width: 1280, height: 720, fps: 15, quality: 3, mirror: false,
    rtmp_bind: 0.0.0.0, rtmp_allow_remote: true, rtmp_port: 1936, hal_overlay: /opt/hal}
  audio: {listen_buffer_ms: 100, listen_volume: 8}
automation:
  max_parallel: 4
  hierarchy_reader: u2
  read_timeout: 10.0
  step_timeout: 30.0
  run_timeout: 600.0
  match_threshold: 4.0
  settle_seconds: 1.2
  human_jitter: false
  learn_fixes: false
  stop_on_unknown_screen: false
  forbidden_field_words: [password, iban]
  llm: {provider: openai, base_url: 'https://models.example.com/v1', model: small, api_key_secret: key, timeout: 60.0,
    temperature: 0.0, num_ctx: 4096}
backup: {dir: /mnt/backups, compression: gzip, level: 6, keep: 3, stop_for_backup: false, auto_before_risky: false,
  schedule: 30 3 * * *, schedule_selector: 'tag:keep', include_secrets: true}
control: {concurrency: 4, install_timeout: 300, shell_timeout: 30, shell_output_kb: 64, shell_denylist: false,
  max_app_mb: 1024, max_transfer_mb: 512}
logging: {level: warning, max_mb: 5, keep: 2}
ai:
  policy: read-only
  ask_for: [destructive]
  approval_timeout_seconds: 60
  auto_approve: [tap]
  deny: []
  max_screenshot_px: 512
  default_model: local
  mcp: {enabled: false, http_port: 7712, elicitation: true}
  models:
    local: {provider: openai, base_url: 'http://127.0.0.1:8080/v1', model: small, api_key_secret: key, tools: false,
      vision: true, timeout: 60.0, temperature: 0.5, num_ctx: 8192, max_tokens: 512, headers: {X-Team: qa}, extra: {top_p: 0.9}}
  assistant: {max_steps: 6, max_tool_calls: 12, max_seconds: 300, max_result_chars: 3000, keep_conversations: 5}
  pilot: {max_parallel: 1, max_steps: 10, max_minutes: 5, max_model_calls: 30, max_no_progress: 2, max_elements: 40,
    reply: json, restart_app: false, allowed_packages: [com.example.picker]}
