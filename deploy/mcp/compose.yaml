# MCP over HTTP for clients that are containers themselves, such as a tunnel or an agent.
# They join the network superfarm-mcp and call http://sf-mcp:7711/mcp. See docs/workdirs.md.
name: superfarm-mcp

services:
  sf-mcp:
    build: .
    image: superfarm-mcp:local
    pull_policy: never
    command: [mcp, --http, --port=7711, "--authority=sf-mcp:7711", "--toolsets=${SF_TOOLSETS:-farm,files}"]
    # It holds no token and no workdir. Its one way out is the daemon's socket, with each client's own token.
    environment:
      SUPERFARM_URL: unix:///farm/api.sock
    volumes:
      # The folder and not the socket, which a restart of the daemon replaces.
      - type: bind
        source: ${SF_SOCKET_DIR:-~/.local/share/superfarm/run/socket}
        target: /farm
        read_only: true
        bind: {create_host_path: false}
    user: "65532:65532"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    pids_limit: 256
    mem_limit: 1g
    networks: [mcp]
    restart: unless-stopped

networks:
  mcp:
    name: superfarm-mcp
    internal: true
    # Without this the host has an address there, and with that its own ports.
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
