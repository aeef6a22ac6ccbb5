// Standin is /init of an image that stands in for redroid: the simulated Android,
// with redroid's ways towards its container. It runs no Android code.
//
// As redroid does, it
//   - reads boot arguments, of which the first with a name counts;
//   - serves ADB on port 5555 of every address, and with ro.adb.secure=1 only to
//     the keys in /adb_keys and /data/misc/adb/adb_keys;
//   - binds /system/etc to /etc, without the mounts inside it;
//   - keeps all its data in /data;
//   - notes eth0's address and the main table's gateway, deletes the routing rules,
//     flushes iptables' chains, and sets eth0 up anew in a table of its own, with
//     IPv6 only from router advertisements. Without an address it boots, and nothing
//     can reach it. A second boot in one network namespace finds no gateway;
//   - ignores SIGTERM if it has CAP_SYS_BOOT, and exits with 129 on a reboot and
//     130 on a power-off (but for Android 10, which ignores both).
//
// Its shell's nc makes real connections, over TCP or with -u over UDP, and looks
// names up at the resolvers of the boot arguments.
//
// The image sets STANDIN_ANDROID to a version from 9 to 16. These arguments are
// the stand-in's own:
//
//	androidboot.standin_exit=3        exit at boot with this code
//	androidboot.standin_log=a+line    print this first; + is a space
//	androidboot.standin_boot=2s       take this long to boot, or "never"
//	androidboot.standin_crash=1s      exit this long after booting, with standin_exit or 1
//	androidboot.standin_hog=512       take this many MiB of memory before booting
//	androidboot.standin_faults=a,b:1  the simulator's faults, with : for =
package main
