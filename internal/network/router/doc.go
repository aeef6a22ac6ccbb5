// Package router is the network sidecar: the program that stands between an
// Android, or a gateway's members, and everything else.
//
// Android joins the container's network namespace, and finds only a link to the
// router there. The uplink, the tunnel and the rules are in a private one:
//
//	container: eth0 ── private: lan0 ─┬─ uplink0   direct; servers; the daemon
//	                                  ├─ tun0      vpn
//	                                  └─ shared0   gateway
//
// All state comes down to a plan. The firewall and the routing tables are each
// derived from it, and each alone keeps traffic to the plan's one way out.
package router
