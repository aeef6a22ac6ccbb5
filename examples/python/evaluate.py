#!/usr/bin/env python3
"""Score an agent on many Androids at once: reset, observe, act, and let the farm judge.

    export SUPERFARM_URL=http://127.0.0.1:7700 SUPERFARM_TOKEN=$(sf token)
    python3 evaluate.py --selector tag:eval --episodes 8 --parallel 4 --out results

It needs only Python 3.9. Put your own model in `agent`. Give the Androids the reset
policy `snapshot`, or one episode will find the note of the last.
"""

import argparse
import base64
import json
import os
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

APP = "dev.superfarm.notes"  # the simulator's; name your own


class FarmError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


class Farm:
    def __init__(self, url, token):
        self.url, self.token = url.rstrip("/"), token

    def fetch(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/{path}", data)
        request.add_header("Content-Type", "application/json")
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=1200) as answer:
                return answer.read()
        except urllib.error.HTTPError as refusal:
            try:
                error = json.load(refusal)["error"]
            except (ValueError, KeyError):  # a proxy's page, not the farm's answer
                raise refusal from None
            raise FarmError(error["code"], error["message"]) from None

    def call(self, path, body=None):
        return json.loads(self.fetch(path, body))


class Episode:
    """One leased Android. The agent is handed only what `act` returns."""

    def __init__(self, farm, **terms):
        self.farm = farm
        lease = farm.call("leases", terms)["lease"]
        self.id, self.path = lease["id"], f"leases/{lease['id']}"
        self.holder = Farm(farm.url, lease["token"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.farm.call(f"{self.path}/release", {})  # it does nothing to one that is completed

    def wait(self):
        while (lease := self.farm.call(f"{self.path}?wait=30")["lease"])["state"] != "active":
            if "ended" in lease:
                raise FarmError(lease.get("code", "lease_ended"), lease["reason"])

    def reset(self):
        results = self.holder.call(f"{self.path}/reset", {})
        for android in results["failed"]:
            raise FarmError("command_failed", results["results"][str(android)]["detail"])

    def act(self, **action):
        """Make one input, or none, and return the screen's elements and its PNG."""
        verb = "act" if action else "observe"
        seen = self.holder.call(f"{self.path}/{verb}", {**action, "screenshot": True})
        return seen["screen"]["elements"], base64.b64decode(seen["png"])

    def score(self):
        try:
            self.holder.call(f"{self.path}/complete", {})
        except FarmError as refusal:
            if refusal.code != "unproven":
                raise
            return 0
        return 1


def agent(title, elements, png):
    """Return the next action towards a note with this title, or None when it is done."""
    field = next((e for e in elements if e["id"].endswith("/title") and e["editable"]), None)
    if field and field["text"] != title:
        return {"action": "type", "element": "id:title", "text": title}
    if field:
        return {"action": "tap", "element": "Save"}
    if any(e["text"] == title for e in elements):
        return None
    return {"action": "tap", "element": "desc:New note"}


def play(farm, args, number):
    title = f"Episode {number}"
    terms = {"selector": args.selector, "ttl": 600, "wait_for": 3600, "note": title}
    with Episode(farm, proof=[{"element": title}], **terms) as episode:
        episode.wait()
        episode.reset()
        seen = episode.act(action="launch", package=APP)
        steps = 0
        while steps < args.max_steps and (action := agent(title, *seen)):
            steps += 1
            try:
                seen = episode.act(**action)
            except FarmError as refusal:
                if refusal.code not in ("command_failed", "validation_error"):
                    raise
                seen = episode.act()  # a bad action costs a step
        score = episode.score()
    if args.out:
        (args.out / f"{episode.id}.zip").write_bytes(farm.fetch(f"{episode.path}/trajectory.zip"))
    return {"episode": number, "lease": episode.id, "steps": steps, "score": score}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--selector", default="all")
    parser.add_argument("--episodes", type=int, default=4)
    parser.add_argument("--parallel", type=int, default=4)
    parser.add_argument("--max-steps", type=int, default=10)
    parser.add_argument("--out", type=Path, help="a folder for the trajectories")
    args = parser.parse_args()
    if not (os.environ.get("SUPERFARM_URL") and os.environ.get("SUPERFARM_TOKEN")):
        parser.error("set SUPERFARM_URL and SUPERFARM_TOKEN")
    if min(args.episodes, args.parallel) < 1:
        parser.error("--episodes and --parallel take 1 or more")
    farm = Farm(os.environ["SUPERFARM_URL"], os.environ["SUPERFARM_TOKEN"])
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(args.parallel) as pool:
        results = list(pool.map(lambda n: play(farm, args, n), range(1, args.episodes + 1)))
    for result in results:
        print(json.dumps(result))
    print(f"{sum(r['score'] for r in results)} of {len(results)} proven")


if __name__ == "__main__":
    try:
        main()
    except (FarmError, OSError) as error:
        sys.exit(f"evaluate.py: {error}")
