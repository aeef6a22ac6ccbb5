//go:build linux

package limits_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/lab"
)

// trials has one for each row of the page, by its first cell. They run in the page's order.
func trials() map[string]trial {
	return map[string]trial{
		"A JSON body": {try: func(f *farm, n int) error {
			return f.api("POST /automation/flows/validate", `{"text":"steps: [home]"`+strings.Repeat(" ", n-24)+"}")
		}},
		"Values in a JSON body": {try: func(f *farm, n int) error {
			return f.api("POST /input/key", object{"name": "home", "ids": slices.Repeat([]int{1}, n-2)})
		}},
		"The body of a tool's call, or of a workdir's change": {try: func(f *farm, n int) error {
			return f.states("POST /ai/calls", n)
		}},
		"The body of a route that takes no token": {try: func(f *farm, n int) error {
			return f.states("POST /auth/login", n)
		}},
		"A post to a channel's `receive`": {try: func(f *farm, n int) error {
			return f.states("POST /channels/c/receive", n)
		}},
		"An upload": {try: func(f *farm, n int) error {
			return f.states("POST /apps/library?filename=a.apk", n)
		}},
		"A request's URL and headers": {works: 63 << 10, slack: 8 << 10, try: func(f *farm, n int) error {
			return f.sf("ls", strings.Repeat("1,", n/4)+"1") // a comma takes three bytes there
		}},
		"An `Idempotency-Key`": {try: func(f *farm, n int) error {
			return f.api("POST /input/key", object{"name": "home", "selector": "1"}, "Idempotency-Key", word(n))
		}},
		"A selector": {try: func(f *farm, n int) error {
			return f.api("POST /input/key", object{"name": "home", "selector": strings.Repeat("1,", (n-1)/2) + "01"[n%2:]})
		}},
		"Tasks that one token has running on one Android": {declared: "internal/platform/task/manager.go maxLoad"},
		"A token's name": {try: func(f *farm, n int) error {
			return f.api("POST /tokens", object{"name": word(n), "scope": "read"})
		}},
		"Tokens and ADB keys": {declared: "internal/platform/auth/authority.go maxGrants"},

		"`config.yaml`": {try: func(f *farm, n int) error {
			return f.sf("config", "show", "--home", filepath.Dir(f.file("config.yaml", padded(lab.Settings, n))))
		}},
		"Keys of one mapping, in any YAML file": {try: func(f *farm, n int) error {
			return f.flow("appId: a.b\nenv:\n" + lines("  V%d: x", n) + "---\n- back")
		}},
		"Settings in one change": {works: 50, try: func(f *farm, n int) error {
			f.t.Cleanup(func() { lab.Check(f.t, f.api("PATCH /config", `{"patch": {"device": null}}`)) })
			return f.api("PATCH /config", object{"patch": object{"device": object{"extra_props": keyed("a.p%d", n)}}})
		}},

		"Androids in a farm": {declared: "api/instance.go MaxID"},
		"Androids in one `sf create`": {works: 40, try: func(f *farm, n int) error {
			return f.api("POST /instances", object{"runtime": "sim", "count": n})
		}},
		"Devices in one `sf attach`": {try: func(f *farm, n int) error {
			return f.api("POST /instances/attach", object{"targets": numbered("no such %d", n)})
		}},
		"An Android's name": {try: func(f *farm, n int) error {
			return f.patch(object{"name": word(n)})
		}},
		"Its notes": {try: func(f *farm, n int) error {
			return f.patch(object{"notes": word(n)})
		}},
		"Its tags, boot arguments, properties or reverses, each": {try: func(f *farm, n int) error {
			return f.patch(object{"tags": numbered("t%d", n)})
		}},
		"A tag": {try: func(f *farm, n int) error {
			return f.patch(object{"tags": []string{word(n)}})
		}},
		"A time zone's name": {try: func(f *farm, n int) error {
			return f.patch(object{"device": object{"timezone": word(n)}})
		}},

		"A command line, with the quotes that it needs": {try: func(f *farm, n int) error {
			return f.api("POST /shell", object{"selector": "1", "argv": []string{"true", word(n - 5)}})
		}},
		"A file to push or pull": {lower: 16, try: func(f *farm, n int) error {
			return f.sf("push", "1", f.sparse("big", "", n), "/sdcard/big")
		}},
		"A path on an Android": {try: func(f *farm, n int) error {
			return f.api("POST /files/push?selector=1&remote=/sdcard/"+strings.Repeat(word(98)+"/", 11)[:n-8], "x")
		}},
		"A text to type": {works: 500, try: func(f *farm, n int) error {
			return f.sf("input", "text", "1", word(n))
		}},
		"A URL to open": {try: func(f *farm, n int) error {
			f.t.Cleanup(func() { lab.Check(f.t, f.sf("input", "key", "1", "home")) })
			return f.sf("open-url", "1", "https://example.test/"+word(n-21))
		}},
		"Lines of logcat at once": {try: func(f *farm, n int) error {
			return f.api(fmt.Sprint("GET /instances/1/logcat?lines=", n), nil)
		}},
		"A screen's dump": {try: func(f *farm, n int) error {
			return f.dump(screen(strings.Repeat(" ", n-len(screen("")))))
		}},
		"Elements of a dump": {try: func(f *farm, n int) error {
			return f.dump(screen(strings.Repeat(node+"/>", n-1)))
		}},
		"Nesting of a dump": {try: func(f *farm, n int) error {
			return f.dump(screen(nested(node+">", "", "</node>", n-1)))
		}},

		"An app, also once it is unpacked": {lower: 64, try: func(f *farm, n int) error {
			return f.states("POST /apps/library?filename=a.apk", n)
		}},
		"Files in an app's bundle": {after: "APK", try: func(f *farm, n int) error {
			return f.sf("apps", "add", f.file("a.apks", zipOf(f, numbered("%d.txt", n), "")))
		}},
		"An APK's manifest": {after: "manifest", try: func(f *farm, n int) error {
			return f.sf("apps", "add", f.file("a.apk", zipOf(f, []string{"AndroidManifest.xml"}, word(n))))
		}},
		"An APK's list of files": {declared: "internal/android/apk/apk.go MaxDirectory"},
		"An APK's signing block": {declared: "internal/android/apk/signing.go maxSigningBlock"},
		"A [helper's](reader.md) file": {try: func(f *farm, n int) error {
			return f.states("POST /helpers?filename=a.apk", n)
		}},
		"A [camera's](camera.md) file": {after: "ffmpeg", try: func(f *farm, n int) error {
			return f.states("POST /media?filename=a.mp4", n)
		}},
		"The camera's files": {declared: "internal/media/library.go maxFiles"},
		"A file for an [image's](images.md) overlay": {try: func(f *farm, n int) error {
			return f.states("POST /images/13/overlay?filename=a.zip", n)
		}},
		"An overlay, unpacked":       {declared: "internal/runtime/docker/image/overlay/overlay.go maxSize"},
		"Files of an overlay":        {declared: "internal/runtime/docker/image/overlay/overlay.go maxEntries"},
		"Certificates of an overlay": {declared: "internal/runtime/docker/image/overlay/overlay.go maxCertificates"},

		"A flow": {try: func(f *farm, n int) error {
			return f.flow(padded("steps: [home]", n))
		}},
		"Steps of a flow": {try: func(f *farm, n int) error {
			return f.flow("steps:\n" + lines("- tap: Row %d", n))
		}},
		"Nesting of steps, of conditions or of `within`": {try: func(f *farm, n int) error {
			return f.flow("steps: [" + nested("{if: a, then: [", "home", "]}", n-1) + "]")
		}},
		"Nesting of calls": {try: func(f *farm, n int) error {
			return f.validate(f.folder("steps: [call: 0.yaml]", n, "%d.yaml", chain(n, "steps: [call: %d.yaml]", "steps: [home]")))
		}},
		"Different flows that one calls": {try: func(f *farm, n int) error {
			return f.validate(f.folder("steps:\n"+lines("- call: %d.yaml", n), n, "%d.yaml", each("steps: [home]")))
		}},
		"Times of a `repeat`": {try: func(f *farm, n int) error {
			return f.flow(fmt.Sprintf("steps: [{repeat: {times: %d}, steps: [home]}]", n))
		}},
		"Steps taken in one run": {declared: "internal/automation/engine/step.go maxTaken"},
		"Variables of a flow": {try: func(f *farm, n int) error {
			return f.flow("steps: [home]\nvariables:\n" + lines("  v%d: x", n))
		}},
		"Tags of a flow": {try: func(f *farm, n int) error {
			return f.flow("steps: [home]\ntags:\n" + lines("- t%d", n))
		}},
		"A text, a pattern or a variable's value": {try: func(f *farm, n int) error {
			return f.flow("steps: [type: " + word(n) + "]")
		}},
		"Parts of a pattern, with its counts written out": {works: 19_990, try: func(f *farm, n int) error {
			return f.flow(fmt.Sprintf("steps: [tap: 'regex:%sb{%d}']", strings.Repeat("a{1000}", 9), (n-18_000)/2))
		}},
		"Headers of an `http` step": {try: func(f *farm, n int) error {
			return f.flow("steps:\n- http:\n    url: https://example.test\n    headers:\n" + lines("      H%d: x", n))
		}},
		"The answer to an `http` step": {try: func(f *farm, n int) error {
			return f.fetches("steps: [http: %s]", n)
		}},
		"`http` steps in one run": {declared: "internal/automation/engine/flow_http.go maxRequests"},
		"A profile": {try: func(f *farm, n int) error {
			return f.profile(padded("package: a.b", n))
		}},
		"Roles of a flow or a profile": {try: func(f *farm, n int) error {
			return f.profile("package: a.b\nroles:\n" + lines("  r%d: Save", n))
		}},
		"Its pop-up rules": {try: func(f *farm, n int) error {
			return f.profile("package: a.b\noverlays:\n" + lines("- {name: o%d, guard: a, dismiss: b}", n))
		}},
		"Its never-tap entries": {try: func(f *farm, n int) error {
			return f.profile("package: a.b\nnever_tap:\n" + lines("- Row %d", n))
		}},
		"Profiles in a farm": {try: func(f *farm, n int) error {
			f.stock(n, "automation/profiles/a.p%d.yaml", "package: a.p%d")
			return f.fill(n, "", func(i int) error { return f.api(fmt.Sprint("PUT /automation/profiles/a.p", i), object{"notes": "x"}) })
		}},

		"A Maestro flow, or a script": {try: func(f *farm, n int) error {
			return f.flow(padded(header+"- back", n))
		}},
		"Files of a Maestro flow, with all that it names": {try: func(f *farm, n int) error {
			return f.validate(f.folder(header+lines("- runScript: %d.js", n-1), n-1, "%d.js", each("")))
		}},
		"Its sub-flows and scripts together": {try: func(f *farm, n int) error {
			return f.validate(f.folder(header+lines("- runScript: %d.js", 16), 16, "%d.js", func(i int) string { return word((n + i) / 16) }))
		}},
		"Its commands, with each sub-flow counted as often as it is named": {try: func(f *farm, n int) error {
			return f.maestro(strings.Repeat("- back\n", n))
		}},
		"Nesting of its commands, selectors or sub-flows": {try: func(f *farm, n int) error {
			return f.maestro("- " + nested("{retry: {commands: [", "back", "]}}", n-1))
		}},
		"A value in it": {try: func(f *farm, n int) error {
			return f.maestro("- inputText: " + word(n))
		}},
		"A selector's pattern": {try: func(f *farm, n int) error {
			return f.maestro("- tapOn: " + word(n))
		}},
		"A file for `addMedia`": {try: func(f *farm, n int) error {
			return f.names("- addMedia: [a.png]", n)
		}},
		"A reference screenshot": {try: func(f *farm, n int) error {
			return f.names("- assertScreenshot: a.png", n)
		}},
		"A script's computing": {lower: 1, says: "1s", try: func(f *farm, n int) error {
			return f.play(header + "- evalScript: ${" + map[bool]string{true: "1 + 1", false: "while (true);"}[n == 1] + "}")
		}},
		"The memory of a run's scripts": {works: 4 << 20, try: func(f *farm, n int) error {
			return f.play(header + fmt.Sprintf("- evalScript: ${output.a = new ArrayBuffer(%d).byteLength}", 4*n))
		}},
		"The value of a `${…}`": {try: func(f *farm, n int) error {
			return f.play(header + fmt.Sprintf("- assertTrue: ${'a'.repeat(%d)}", n))
		}},
		"A script's request, or its answer": {try: func(f *farm, n int) error {
			return f.fetches(header+"- evalScript: ${http.get('%s').status}", n)
		}},
		"Requests of one script": {works: 100, try: func(f *farm, n int) error {
			return f.fetches(header+"- evalScript: ${for (let i = 0; i < "+strconv.Itoa(n)+"; i++) http.get('%s')}", 1)
		}},

		"Flows in a folder": {try: func(f *farm, n int) error {
			return f.validate(filepath.Dir(f.folder("steps: [home]", n-1, "%d.yaml", each("steps: [home]"))))
		}},
		"Files of a run's flows": {try: func(f *farm, n int) error {
			return f.bundled(zipOf(f, append(numbered("x/%d", n-1), "flow.yaml"), "steps: [home]"))
		}},
		"Those files together": {works: 16 << 20, try: func(f *farm, n int) error {
			return f.sf("auto", "run", f.media(n), "1", "--dry-run")
		}},
		"Their text, with a sub-flow counted for each flow that uses it": {declared: "internal/automation/bundle/bundle.go maxRead"},
		"Cases in a run, counting each Android's without sharding":       {declared: "internal/automation/plan.go maxCases"},
		"Retries": {try: func(f *farm, n int) error {
			return f.sf("auto", "run", "examples/add-note", "1", "--dry-run", "--retries", strconv.Itoa(n))
		}},
		"Instrumentation tests in a run": {declared: "internal/android/instrument/parser.go MaxTests"},
		"Their arguments and filters":    {declared: "internal/android/instrument/list.go maxArgs"},
		"Schedules of one token": {try: func(f *farm, n int) error {
			return f.fill(n, "", func(i int) error { return f.schedule(fmt.Sprint("s", i), nil) })
		}},
		"Schedules in a farm": {declared: "internal/automation/schedule/schedule.go maxSchedules"},
		"A schedule's name": {try: func(f *farm, n int) error {
			return f.schedule(word(n), nil)
		}},
		"A schedule's variables together": {works: 40 << 10, try: func(f *farm, n int) error {
			return f.schedule("variables", object{"V": word(n - 1)})
		}},

		"Stored flows": {try: func(f *farm, n int) error {
			f.stock(n, "automation/flows/f%d.yaml", "steps: [home]")
			return f.fill(n, "", func(i int) error {
				return f.api(fmt.Sprint("PUT /automation/flows/f", i), object{"text": "steps: [home]"})
			})
		}},
		"The name of a stored flow, a value or a pool": {try: func(f *farm, n int) error {
			return f.api("PUT /automation/values/instances/1/"+word(n), object{"value": "x"})
		}},
		"A value, or a pool's line": {try: func(f *farm, n int) error {
			return f.sf("auto", "values", "set", "long", word(n), "--instance", "1")
		}},
		"Shared values, and those of each Android": {try: func(f *farm, n int) error {
			return f.fill(n, "", func(i int) error {
				return f.api(fmt.Sprint("PUT /automation/values/shared/v", i), object{"value": "x"})
			})
		}},
		"Pools": {try: func(f *farm, n int) error {
			return f.fill(n, "DELETE /automation/values/pools/p%d", func(i int) error { return f.addLines(fmt.Sprint("p", i), 1) })
		}},
		"Lines of a pool": {works: 25_000, declared: "internal/automation/catalog/pools.go maxPoolLines", try: func(f *farm, n int) error {
			return f.sf("auto", "values", "pool-add", "many", f.file("pool.txt", lines("user%d@example.test", n)))
		}},
		"A file for `pool-add`": {try: func(f *farm, n int) error {
			return f.sf("auto", "values", "pool-add", "wide", f.file("pool.txt", "a"+strings.Repeat(" ", n-1)))
		}},
		"Lines that one request adds": {try: func(f *farm, n int) error {
			return f.addLines("batch", n)
		}},

		"Datasets":                {declared: "internal/automation/teach/datasets.go maxDatasets"},
		"Recordings of a dataset": {declared: "internal/automation/teach/datasets.go maxRecordings"},
		"Steps of a recording":    {declared: "internal/automation/teach/datasets.go maxSteps"},
		"A dataset's name": {try: func(f *farm, n int) error {
			return f.api("POST /automation/datasets", object{"name": word(n)})
		}},
		"A dataset's description": {try: func(f *farm, n int) error {
			return f.api("POST /automation/datasets", object{"name": fmt.Sprint("d", n), "description": word(n)})
		}},
		"A folder for `sf sim add`": {works: 1 << 20, after: "has no states/", try: func(f *farm, n int) error {
			return f.sf("sim", "add", "1", filepath.Dir(f.sparse("utg.js", "", n)))
		}},
		"An app model": {try: func(f *farm, n int) error {
			return f.sf("sim", "add", "1", f.file("app.yaml", padded(model+"    - button: OK", n)))
		}},
		"Elements of a model's screen": {try: func(f *farm, n int) error {
			return f.sf("sim", "add", "1", f.file("app.yaml", model+lines("    - button: B%d", n)))
		}},

		"A VPN profile, with its files": {try: func(f *farm, n int) error {
			return f.vpn("a.conf", padded(wireGuard+peer, n))
		}},
		"Servers of a VPN profile": {try: func(f *farm, n int) error {
			return f.vpn("a.conf", wireGuard+strings.Repeat(peer, n))
		}},
		"A zip of VPN profiles": {after: "zip", try: func(f *farm, n int) error {
			return f.sf("vpn", "import", f.sparse("a.zip", "PK\x03\x04", n))
		}},
		"Its profiles, unpacked": {declared: "internal/network/vpn/gather.go maxUnpacked"},
		"Files in that zip, or in a folder": {try: func(f *farm, n int) error {
			return f.vpn("a.zip", zipOf(f, append(numbered("%d", n-1), "a.conf"), wireGuard+peer))
		}},
		"VPN profiles in a farm": {works: 300, declared: "internal/network/vpn/import.go maxProfiles", try: func(f *farm, n int) error {
			return f.vpn("a.zip", zipOf(f, numbered("p%d.conf", n), wireGuard+peer))
		}},
		"A VPN's user name or password": {try: func(f *farm, n int) error {
			return f.api("PUT /net/credentials/c", object{"username": "ada", "password": strings.Repeat("w", n)})
		}},
		"Stored VPN credentials": {declared: "internal/network/vpn/login.go maxLogins"},

		"A secret's name": {try: func(f *farm, n int) error {
			return f.api("PUT /secrets/"+word(n), object{"value": "made-up-value"})
		}},
		"A secret's value": {try: func(f *farm, n int) error {
			return f.api("PUT /secrets/long", object{"value": strings.Repeat("Zq", n)[:n]})
		}},
		"Hosts of a secret, and its packages": {try: func(f *farm, n int) error {
			return f.api("PUT /secrets/bound", object{"value": "made-up-value", "packages": numbered("a.p%d", n)})
		}},
		"Secrets, with one for each channel": {declared: "api/secret.go MaxSecrets"},
		"A channel's name": {try: func(f *farm, n int) error {
			return f.channel(word(n), "/")
		}},
		"A channel's URL": {try: func(f *farm, n int) error {
			return f.channel(fmt.Sprint("c", n), "/"+strings.Repeat("u", n-len(f.receiver)-1))
		}},
		"Channels": {try: func(f *farm, n int) error {
			return f.fill(n, "", func(i int) error { return f.channel(fmt.Sprint("c", i), "/") })
		}},
		"Approvers of a channel": {declared: "api/channel.go MaxApprovers"},

		"A backup's passphrase": {try: func(f *farm, n int) error {
			return f.api("POST /backups/farm", object{"include_secrets": true, "passphrase": strings.Repeat("p", n)})
		}},
		"Files of a farm backup": {declared: "internal/backup/unpack.go maxMembers"},
		"A backup's `manifest.json`": {after: "manifest", try: func(f *farm, n int) error {
			return f.sf("backup", "upload", f.file("b.tar", tarOf(f, "farm/20260101-120000/manifest.json", strings.Repeat(" ", n))))
		}},
		"Files of an Android's data": {declared: "internal/android/datadir/entry.go maxEntries"},
		"A snapshot's name": {try: func(f *farm, n int) error {
			return f.api("POST /snapshots", object{"name": word(n), "selector": "1"})
		}},
		"Snapshots": {declared: "internal/farm/snapshot.go maxSnapshots"},

		"Androids of a lease": {lower: 1, try: func(f *farm, n int) error {
			return f.lease(object{"count": n})
		}},
		"A lease's note": {try: func(f *farm, n int) error {
			return f.lease(object{"note": word(n)})
		}},
		"Requests of one token in the queue": {declared: "internal/lease/request.go maxQueued"},
		"Checks of a proof": {try: func(f *farm, n int) error {
			return f.lease(object{"proof": slices.Repeat([]object{{"element": "Saved"}}, n)})
		}},
		"A proof's flow": {try: func(f *farm, n int) error {
			return f.lease(object{"proof": []object{{"flow": padded("steps: [assert: Saved]", n)}}})
		}},

		"A tool's arguments, but for a workdir's files": {try: func(f *farm, n int) error {
			return f.call(`"tool": "list_androids"`, "{"+strings.Repeat(" ", n-2)+"}")
		}},
		"Calls of a plan": {after: "no_such", try: func(f *farm, n int) error {
			return f.call(`"plan": true, "tool": "propose_plan"`, `{"calls": [`+strings.Repeat(`"no_such {}",`, n-1)+`"no_such {}"]}`)
		}},
		"A token's requests that wait for approval": {declared: "internal/ai/gate/session.go maxPending"},
		"A message to [the Assistant](assistant.md)": {after: "not_found", try: func(f *farm, n int) error {
			return f.api("POST /ai/conversations/c1/messages", object{"text": word(n)})
		}},
		"A model's reply": {declared: "internal/platform/llm/draft.go maxText"},
		"A goal for [the Pilot](pilot.md)": {after: "model", try: func(f *farm, n int) error {
			return f.pilot(object{"goal": word(n)})
		}},
		"The Pilot's check": {after: "model", try: func(f *farm, n int) error {
			return f.pilot(object{"success": "text:" + word(n-5)})
		}},
		"The Pilot's values, secrets or allowed packages, each": {after: "model", try: func(f *farm, n int) error {
			return f.pilot(object{"values": keyed("v%d", n)})
		}},

		"A text file that is made or edited": {try: func(f *farm, n int) error {
			return f.api("POST /workdirs/w/create", object{"path": fmt.Sprint(n, ".txt"), "content": word(n)})
		}},
		"A binary transfer": {try: func(f *farm, n int) error {
			return f.api("POST /workdirs/w/binary", object{"path": fmt.Sprint(n, ".bin"), "data": make([]byte, n)})
		}},
		"A file that is added by URL": {}, // only its default can be checked without a download
		"A path in a workdir": {after: "not_found", try: func(f *farm, n int) error {
			return f.api("GET /workdirs/w/stat?path="+strings.Repeat(word(98)+"/", 11)[:n], nil)
		}},
		"Folders in that path": {after: "not_found", try: func(f *farm, n int) error {
			return f.api("GET /workdirs/w/stat?path="+strings.Repeat("a/", n-1)+"a", nil)
		}},
		"A search's query": {try: func(f *farm, n int) error {
			return f.api("GET /workdirs/w/search?query="+word(n), nil)
		}},
		"`bridge.yaml`": {after: "lists no agent", try: func(f *farm, n int) error {
			return f.sf("bridge", "serve", "--config", f.file("bridge.yaml", padded("agents:", n)))
		}},
		"A coding agent's prompt": {after: "bridge", try: func(f *farm, n int) error {
			return f.api("POST /bridge/tasks", object{"workdir": "w", "prompt": word(n)})
		}},
		"Files of its copy":                 {declared: "internal/ai/bridge/wire/wire.go MaxFiles"},
		"Its copy's size":                   {declared: "internal/ai/bridge/wire/wire.go MaxBytes"},
		"Files that it changes in one task": {declared: "internal/ai/bridge/wire/wire.go MaxChanges"},
	}
}
