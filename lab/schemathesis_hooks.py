"""Hooks for schemathesis.sh. They put real ids and names into most generated
requests, so that those get past "not found", and make again what a request has removed."""

import atexit
import base64
import collections
import hashlib
import json
import math
import random
import re
import shutil
import time
from pathlib import Path

import requests
import schemathesis

TOKEN = Path("home/secrets/api-token").read_text().strip()
farm = requests.Session()
farm.headers["Authorization"] = "Bearer " + TOKEN
CONFIG = Path("home/config.yaml").read_text()
NOTES = "dev.superfarm.notes"
FLOW = f"package: {NOTES}\nsteps:\n  - launch: {{}}\n"
APP = Path("stock/apps/com.example.shop-2.app").read_bytes()
PICTURE = Path("stock/media/red.png").read_bytes()
NOWHERE = "http://127.0.0.1:1/"
OAUTH = {"client_name": "kept", "redirect_uris": [NOWHERE]}
WIREGUARD = "[Interface]\nPrivateKey = {0}A=\nAddress = 10.8.0.2/32\n[Peer]\nPublicKey = {0}E=\nAllowedIPs = 0.0.0.0/0\nEndpoint = 127.0.0.1:1\n".format("B" * 42)
faults = []  # those that no check of a generated request sees


def call(line, body=None, **more):
    method, path = line.split()
    raw = isinstance(body, bytes)
    answer = farm.request(method, "http://127.0.0.1:7700/api/" + path, data=body if raw else None, json=None if raw else body, **more)
    if answer.status_code == 500:
        faults.append(f"{line} answered 500: {answer.text}")
    return answer.json()


def done(answer):
    return call(f"GET tasks/{answer['task']['id']}?wait=20")["task"]


def made(name, line, body=None):
    call(line, body)
    return name


def android():
    """Returns a booted Android that nothing holds, and keeps the farm small."""
    for _ in range(100):
        every = call("GET instances")["instances"]
        free = [a for a in every if not a["busy"] and not a.get("lease")]
        if len(every) > 12 and free[4:]:
            ids = ",".join(str(a["id"]) for a in free[4:])
            done(call("POST instances/bulk", {"action": "delete", "selector": ids, "no_backup": True, "force": True}))
        if booted := [a["id"] for a in free[:4] if a["state"] == "booted"]:
            return booted[0]
        for a in free[:4]:
            call(f"DELETE instances/{a['id']}?no_backup=true&force=true")
        ids = ",".join(str(a["id"]) for a in call("POST instances", {"count": 3})["instances"])
        done(call("POST instances/bulk", {"action": "start", "selector": ids}))
    raise LookupError("no Android boots")


def lease():
    for each in call("GET leases")["leases"]:
        if each["state"] == "active" and each["id"] in holders:
            return each["id"]
    asked = call("POST leases", {"selector": str(android()), "proof": [{"element": "Notes"}]})["lease"]
    holders[asked["id"]] = asked["token"]
    return made(asked["id"], f"GET leases/{asked['id']}?wait=5")


def recording():
    if active := call("GET automation/record")["recordings"]:
        return active[0]["android"]
    return call("POST automation/record/start", {"id": android(), "dataset": taught()})["android"]


def taught():
    shutil.copytree("stock/automation", "home/automation", dirs_exist_ok=True)
    return "add-note"


def snapshot():
    if not any(s["name"] == "kept" for s in call("GET snapshots")["snapshots"]):
        done(call("POST snapshots", {"selector": str(android()), "name": "kept"}))
    return "kept"


def backup():
    if not call("GET backups?kind=android")["backups"]:
        done(call("POST backups", {"selector": str(android())}))
        done(call("POST backups/farm", {}))
    return random.choice(call("GET backups")["backups"])["archive"]


def profile():
    rules = {"roles": {"kept": "Save"}, "never_tap": ["Pay"], "overlays": [{"name": "kept", "guard": "Rate us", "dismiss": "Later"}]}
    return made(NOTES, f"PUT automation/profiles/{NOTES}", rules)


def workdir():
    shutil.rmtree("files/empty", ignore_errors=True)
    Path("files/empty").mkdir()
    Path("files/flow.yaml").write_text(FLOW)
    Path("files/app.apk").write_bytes(APP)
    return "files"


def revision(path):
    return {"path": path, "expected_revision": call(f"GET workdirs/{workdir()}/stat?path={path}")["revision"]}


def adb_key():
    """Returns a public key in adb's format: its words, -1/n mod 2^32, n, R^2 mod n and e."""
    n = random.getrandbits(2048) | 1 << 2047 | 1
    numbers = [(64, 4), (-pow(n, -1, 1 << 32) % (1 << 32), 4), (n, 256), (pow(2, 4096, n), 256), (65537, 4)]
    return base64.b64encode(b"".join(number.to_bytes(size, "little") for number, size in numbers)).decode()


def oauth_request():
    client = call("POST oauth/clients", OAUTH).get("client_id", "")
    return {"client_id": client, "redirect_uri": NOWHERE, "response_type": "code", "code_challenge": "A" * 43, "code_challenge_method": "S256"}


def artifact():
    report = call(f"GET automation/runs/{found(run)}/report")
    return re.findall(r'"path": "([^"]+[.]png)"', json.dumps(report))[0]


def run():
    failing = FLOW + "  - tap: Nothing\n"
    return done(call("POST automation/runs", {"selector": str(android()), "text": failing, "attend": False}))["id"]


def agent():
    return call("POST tokens", {"name": f"agent-{time.time_ns()}", "scope": "assistant"})["token"]


def approval():
    asked = {"tool": "create_androids", "arguments": {}}
    return call("POST approvals", asked, headers={"Authorization": "Bearer " + agent()})["approval"]


def one(*values):
    return lambda: random.choice(values)


def selector():
    return str(android())


def app():
    return made("com.example.shop-2", "POST apps/library?filename=shop.xapk", APP)


def upload():
    return made(hashlib.sha256(APP).hexdigest(), "POST automation/uploads?filename=app.apk", APP)


def flow():
    return made("kept", "PUT automation/flows/kept", {"text": FLOW})


def vpn():
    return made("kept", "POST net/profiles?filename=kept.conf", WIREGUARD.encode())


def picture():
    return made("red.png", "POST media?filename=red.png", PICTURE)


def pilot():
    return call("POST ai/pilot", {"selector": selector(), "package": NOTES, "goal": "Add a note"})["id"]


# What a parameter or a field can really be: by its name, for the first beginning of a path that has it.
REAL = {
    "adb/keys/": {"name": lambda: made("kept", "POST adb/keys", {"name": "kept", "key": adb_key()})},
    "ai/conversations": {"id": lambda: call("POST ai/conversations", {})["id"]},
    "ai/models": {"name": one("local")},
    "ai/pilot/sessions": {"id": pilot, "instance": lambda: call("GET ai/pilot/sessions/" + found(pilot))["androids"][0]["id"]},
    "approvals/{": {"id": approval},
    "automation/flows/examples": {"name": one("add-note")},
    "automation/flows": {"name": flow},
    "automation/profiles": {"package": profile, "selector": one("Save", "id:title"), "index": one(0), "text": one("notes: kept")},
    "automation/record/start": {"id": android},
    "automation/record/{id}/key": {"name": one("HOME")},
    "automation/record": {"id": recording, "element": one("Notes", "Settings")},
    "automation/runs": {"name": flow, "file": artifact},
    "automation/schedules": {
        "id": lambda: call("POST automation/schedules", {"name": "kept", "target": flow(), "selector": "1", "every": 9999})["id"],
        "every": one(9999), "cron": one("", "30 3 * * *"),
    },
    "automation/values/instances": {"name": lambda: made("kept", f"PUT automation/values/instances/{android()}/kept", {"value": "x"})},
    "automation/values/pools": {"name": lambda: made("kept", "POST automation/values/pools/kept", {"lines": ["x"]})},
    "automation/values/shared": {"name": lambda: made("kept", "PUT automation/values/shared/kept", {"value": "x"})},
    "broker/": {"name": lambda: made("kept", "POST broker", {"name": "kept", "android": android(), "package": NOTES})},
    "channels/": {"name": lambda: made("kept", "POST channels", {"name": "kept", "kind": "webhook", "url": NOWHERE})},
    "helpers": {"name": one("uiautomator2")},
    "input/key": {"name": one("HOME", "BACK")},
    "instances/import": {"from": one("/run/work/files")},
    "instances/{id}/files": {"path": lambda: made("/sdcard/" + random.choice(["", "red.png"]), f"POST files/push?selector={android()}&filename=red.png&remote=/sdcard/", PICTURE)},
    "leases/": {"id": lease, "android": lambda: call("GET leases/" + lease())["lease"]["androids"][0], "key": one("HOME")},
    "media": {"name": picture},
    "net/credentials": {"name": lambda: made("kept", "PUT net/credentials/kept", {"username": "user", "password": "hush-hush"})},
    "net/gateways": {"name": lambda: made("kept", "PUT net/gateways/kept", {"profile": vpn()})},
    "net/profiles": {"name": vpn},
    "secrets": {"name": lambda: made("kept", "PUT secrets/kept", {"value": "hush-hush", "resolvable": True})},
    "shell/": {"task": lambda: done(call("POST shell", {"selector": selector(), "argv": ["id"]}))["id"]},
    "snapshots/": {"name": snapshot},
    "tasks": {"id": run},
    "tokens/": {"name": lambda: made("kept", "POST tokens", {"name": "kept", "scope": "read"})},
    "workdirs": {
        "name": workdir, "path": one(".", "flow.yaml", "app.apk", "empty", "empty/new"), "old_text": one("launch"),
        "expected_revision": lambda: revision("flow.yaml")["expected_revision"],
    },
    "": {
        "id": android, "instance": android, "android": android, "ids": lambda: [android()], "selector": selector, "androids": selector,
        "app_id": app, "app": upload, "test_apk": upload, "sha256": upload, "archive": backup, "from": snapshot, "task": run, "run": run,
        "slug": taught, "dataset": taught, "program": taught, "target": flow, "profile": vpn, "source": picture, "workdir": workdir,
        "name": one("kept", "other"), "role": one("kept"), "rid": one("r3"), "file": one("r3-2.png", "2.png"), "text": one(FLOW),
        "package": one(NOTES, "com.example.shop"), "permission": one("android.permission.CAMERA"), "element": one("desc:New note"),
        "runtime": one("sim"), "version": one("13"), "model": one("local"), "url": one(NOWHERE), "to": one("127.0.0.1:1"),
        "locale": one("de-DE"), "timezone": one("Europe/Oslo"), "remote": one("/sdcard/"), "ttl": one("1h"), "count": one(1, 2),
        **dict.fromkeys(["x", "y", "x1", "y1", "x2", "y2", "lat", "lon", "scale"], one(1, 0.5)), "port": one(8080),
    },
}
# Bodies that are accepted, for operations whose fields must agree. One generated field is laid over each.
SOUND = {
    "add-channel": lambda: {"name": f"c{random.randrange(99)}", "kind": "webhook", "url": NOWHERE},
    "add-never-tap": lambda: {"selector": f"Pay {random.randrange(99)}"},
    "add-overlay": lambda: {"rule": {"name": f"r{random.randrange(99)}", "guard": "Rate us", "dismiss": "Later"}},
    "add-to-pool": lambda: {"lines": [str(random.random())]},
    "create-workdir-file": lambda: {"path": f"new{random.randrange(99)}"},
    "create-workdir-folder": lambda: {"path": f"new{random.randrange(99)}"},
    "edit-workdir-file": lambda: {**revision("flow.yaml"), "old_text": "launch", "new_text": "x"},
    "delete-workdir-folder": lambda: revision("empty"),
    "oauth-register": lambda: OAUTH,
    "oauth-check": oauth_request,
    "oauth-consent": lambda: {"request": oauth_request(), "proof": TOKEN},
    "patch-instance": lambda: {"patch": {"notes": "x"}},
    "record-long-press": lambda: {"x": 9, "y": 9},
    "record-text": lambda: {"value": "x"},
    "run": lambda: {"selector": selector(), "text": FLOW},
    "start-repair": lambda: {"selector": selector(), "program": taught(), "goal": "Add a note"},
    "test": lambda: {"selector": selector(), "test_apk": upload()},
    "train": lambda: {"force": True, "selector": selector()},
    "trust-adb-key": lambda: {"key": adb_key()},
}
FILES = {
    "apps": ("shop.xapk", APP), "automation": ("app.apk", APP), "media": ("red.png", PICTURE), "files": ("red.png", PICTURE),
    "net": ("kept.conf", WIREGUARD.encode()), "sim": ("coffee.yaml", Path("coffee.yaml").read_bytes()),
}
DOCUMENT = call("GET openapi.json")
SCHEMAS = DOCUMENT["components"]["schemas"]
SPEC = [*SCHEMAS["Spec"]["properties"], "sim.faults", "network.mode", "reset.policy", "device.serial"]
# Long waits and large farms would only make the run slow. What is absurd is left, to be refused.
BOUNDS = {"wait": (0, math.inf), "timeout": (1, math.inf), "seconds": (1, 1e6), "ms": (100, 1e6), "count": (3, 1001)}
ODD = [None, "", "x", "all", "\0", "../x", "é" * 300, 0, 1, -1, 0.5, 2**31, 2**63, 1e308, True, [], [""], [None], ["x"], {}, {"x": None}, {"": "x"}]

holders = {}  # the token of each lease
stock = {}  # what was found since the last change
statuses = collections.defaultdict(collections.Counter)
refusals = collections.defaultdict(collections.Counter)


def found(find):
    if find not in stock:
        stock[find] = find()
    return stock[find]


def real(path, name, generated):
    find = next((names[name] for start, names in REAL.items() if path.startswith(start) and name in names), None)
    if find is None:
        return generated
    try:
        if find.__qualname__.startswith("one."):
            return find()
        return found(find)
    except LookupError as error:
        print(f"no real {name} for {path}: {error!r}")
        stock[find] = generated
        return generated


def nested(key, value):
    for part in reversed(key.replace("<name>", "x").split(".")):
        value = {part: value}
    return value


def fill_body(path, body, operation):
    """Gives the free-form objects of a body the keys that they really have."""
    if operation == "patch-config":
        # Never the listener's own settings, nor null, which would point a setting at its default host.
        keys = [s["key"] for s in call("GET config/schema")["settings"] if not s["key"].startswith("server.")]
        body["patch"] = nested(random.choice(keys), random.choice(ODD[1:]))
    elif "patch" in body:
        body["patch"] = nested(random.choice(SPEC), random.choice(ODD))
    elif "tool" in body:
        tool = random.choice(call("GET ai/tools?all=true")["tools"])
        schema = tool["input_schema"]
        names = [n for n in schema.get("properties", {}) if n in schema.get("required", []) or random.random() < 0.2]
        body.update(tool=tool["name"], arguments={n: real("", n, random.choice(ODD)) for n in names}, wait=0)


def simplify(case, body):
    """Leaves a body one optional field, since of many generated ones some are always refused."""
    described = DOCUMENT["paths"][case.operation.path][case.operation.method.lower()]["requestBody"]["content"]["application/json"]
    schema = SCHEMAS[described["schema"]["$ref"].rpartition("/")[2]]
    optional = [name for name in schema["properties"] if name not in schema.get("required", [])]
    kept = {"selector", *random.sample(optional, min(1, len(optional)))}
    for name in optional:
        if name not in kept:
            body.pop(name, None)
        elif schema["properties"][name].get("type") == "string":
            body.setdefault(name, "x")


@schemathesis.hook
def before_call(ctx, case, kwargs):
    path, operation = case.operation.path.removeprefix("/api/"), case.operation.definition.raw["operationId"]
    if operation not in statuses:
        tidy()
    random.seed(f"{operation} {statuses[operation].total()}")
    body = case.body if isinstance(case.body, dict) and case.media_type == "application/json" else {}
    # The same few keys are generated again and again, and would have most requests refused.
    if "Idempotency-Key" in (case.headers or {}) and random.random() < 0.9:
        case.headers["Idempotency-Key"] = str(random.random())
    for parameter in case.operation.definition.raw.get("parameters", []):
        if parameter["in"] == "query" and parameter["name"] in ("selector", "path", "filename") and random.random() < 0.8:
            case.query = {parameter["name"]: "kept.txt", **(case.query or {})}
    if body and random.random() < 0.5:
        simplify(case, body)
    for fields in (case.path_parameters or {}, case.query or {}, body):
        for name, value in fields.items():
            # A value of another type is there to be refused.
            if random.random() < 0.9 and (fields is not body or isinstance(value, (str, int, float, list))):
                better = real(path, name, value)
                if fields is not body or isinstance(better, str) == isinstance(value, str):
                    fields[name] = better
        for name, (most, absurd) in BOUNDS.items():
            if isinstance(fields.get(name), (int, float)) and most < fields[name] < absurd:
                fields[name] = most
    holder = holders.get(str((case.path_parameters or {}).get("id")))
    if holder and random.random() < 0.7:
        kwargs["auth"] = lambda request: request.headers.update(Authorization="Bearer " + holder) or request
    if body:
        fill_body(path, body, operation)
    if operation in SOUND and case.media_type == "application/json" and random.random() < 0.5:
        generated = random.sample(sorted(body.items()), min(len(body), random.randrange(2)))
        case.body = {**SOUND[operation](), **dict(generated)}
    if operation == "add-channel" and isinstance(case.body, dict) and case.body.get("kind") != "webhook":
        case.body["api_url"] = NOWHERE  # and not Slack's or Telegram's own
    if operation == "upload-backup" and case.media_type == "application/octet-stream" and random.random() < 0.7:
        whole = farm.get("http://127.0.0.1:7700/api/backups/download", params={"archive": backup()}).content
        case.body = whole[: random.choice([None, random.randrange(len(whole))])]
    if case.media_type == "application/octet-stream" and (file := FILES.get(path.split("/")[0])) and random.random() < 0.7:
        case.query, case.body = {**(case.query or {}), "filename": file[0]}, file[1]


@schemathesis.hook
def after_call(ctx, case, response):
    statuses[case.operation.definition.raw["operationId"]][response.status_code] += 1
    if response.status_code >= 400:
        refusals[case.operation.definition.raw["operationId"]][response.text[:200].strip()] += 1
    if case.method.upper() != "GET" and response.status_code < 300:
        stock.clear()


def tidy():
    """Ends what the last operation began, and puts the settings back."""
    stock.clear()
    if Path("home/config.yaml").read_text() != CONFIG:
        Path("home/config.yaml").write_text(CONFIG)
    for task in call("GET tasks?active=true")["tasks"]:
        call(f"GET tasks/{task['id']}?wait=0.3")
        call(f"POST tasks/{task['id']}/cancel")
    for each in call("GET leases")["leases"]:
        call(f"POST leases/{each['id']}/revoke")
    for each in call("GET broker")["sessions"]:
        call(f"DELETE broker/{each['name']}")


@schemathesis.check
def no_internal_error(ctx, response, case):
    assert response.status_code != 500, "the daemon answered 500"
    assert b'"code":"internal"' not in response.content or "/tasks" in case.path or "/runs" in case.path, "a result has the code internal"


@atexit.register
def summarise():
    total = sum(statuses.values(), collections.Counter())
    print(f"{total.total()} requests to {len(statuses)} operations, by status: {dict(sorted(total.items()))}")
    never = sorted(name for name, seen in statuses.items() if seen and min(seen) >= 400)
    print(f"{len(never)} never succeeded. Their most common refusals:")
    for name in never:
        print(" ", name, refusals[name].most_common(1)[0][0])
    for task in call("GET tasks")["tasks"]:
        for result in [{"code": task.get("code"), "detail": task["error"]}, *task["results"].values()]:
            if result.get("code") == "internal":
                faults.append(f"the task {task['title']!r} ended with internal: {result['detail']!r}")
    Path("faults").write_text("".join(fault + "\n" for fault in faults))
