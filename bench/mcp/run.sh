#!/bin/sh
# Measures `sf mcp` beside npm's @mobilenext/mobile-mcp. It needs root, for a
# network namespace with no way out. Arguments go to `go test`, such as -benchtime=5x.
set -eu
cd "$(dirname "$0")/../.."

peer=${SF_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/superfarm-lab}/mobile-mcp
[ -d "$peer/node_modules/@mobilenext/mobile-mcp" ] ||
	npm install --prefix "$peer" --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error @mobilenext/mobile-mcp@1.0.4
SF_MOBILE_MCP=$peer/node_modules/@mobilenext/mobile-mcp/lib/index.js go test ./bench/mcp -count=1 -v -run='^$' -bench=. -benchtime=21x "$@"
