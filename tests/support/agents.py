"""Writes the files of pi-subagent, zenera and okstra by hand."""

import json
from datetime import UTC, datetime, timedelta


class Files:
    """A folder whose clock moves on a second with each record."""

    def __init__(self, root):
        self.root, self.clock = root, datetime(2025, 1, 1, tzinfo=UTC)

    def tick(self):
        self.clock += timedelta(seconds=1)
        return f"{self.clock:%Y-%m-%dT%H:%M:%S}.000Z"

    def write(self, name, content, mode="w"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, mode, encoding="utf-8") as file:
            file.write(content if isinstance(content, str) else json.dumps(content))
        return path

    def append(self, name, record):
        return self.write(name, json.dumps(record) + "\n", "a")


class PiProject(Files):
    RUNS = ".pi/agent/runs"
    CWD = "/elsewhere/project"

    def run(self, run_id, *statuses, cost=0.5, model="small", artifacts=None, **last):
        """An attempt for each status. `last` is more keys for the last of them."""
        folder, attempts = f"{self.RUNS}/{run_id}", []
        for number, status in enumerate(statuses or ["completed"], 1):
            attempt = {"attemptId": f"a{number}", "status": status, "startedAt": self.tick()}
            own = f"{folder}/attempts/a{number}"
            self.write(f"{own}/output.log", f"said by a{number}\n")
            attempt |= {"artifactCwd": self.CWD, "outputPath": f"{own}/output.log"}
            if status not in ("running", "pending"):
                attempt |= {"completedAt": self.tick(), "resultPath": f"{own}/result.json"}
                attempt["failureKind"] = "timeout" if status == "failed" else None
                used = {"input": 100, "cacheRead": 20, "output": 7, "cost": {"total": cost}}
                result = {"runId": run_id, "cwd": self.CWD, "backend": "inline", "durationMs": 1000}
                result["metadata"] = {"model": model, "usage": used}
                result["artifacts"] = artifacts or [{"type": "output", "path": f"{own}/output.log"}]
                self.write(f"{own}/result.json", attempt | result)
            attempts.append(attempt)
        attempts[-1] |= last
        record = {"schemaVersion": 2, "runId": run_id, "cwd": self.CWD, "attempts": attempts}
        record |= {"latestAttemptId": attempts[-1]["attemptId"], "correlationId": "batch"}
        self.event(run_id, "run.started")
        return self.write(f"{folder}/run.json", attempts[-1] | record).parent

    def event(self, run_id, kind, **data):
        event = {"type": kind, "timestamp": self.tick(), "data": data}
        return self.append(f"{self.RUNS}/{run_id}/events.jsonl", event)


class Tuning(Files):
    def __init__(self, root, cases=("a",)):
        super().__init__(root)
        self.write("finetune/loop.json", {"tries": 4})
        self.event("started")
        for case in cases:
            self.write(f"dataset/cases/{case}.json", {"id": case, "rev": 1, "input": "Do it."})

    def event(self, what, **more):
        return self.append("finetune/events.jsonl", {"at": self.tick(), "what": what, **more})

    def attempt(self, case, name, verdict="right", tokens=1000):
        """`name` is the try's folder, such as `01-nomem`."""
        folder, (number, phase) = f"finetune/cases/{case}/r1/{name}", name.split(".")[0].split("-")
        self.event("run", case=case, rev=1, phase=phase, attempt=int(number))
        used = {"calls": 2, "input": tokens, "cached": 0, "output": 100, "reasoning": 0}
        metrics = {"models": {"big": used | {"peak": tokens, "ms": 900}}, "toolCalls": 3}
        record = {"durationMs": 4000, "system": 0, "metrics": metrics, "tokens": {"big": used}}
        self.write(f"{folder}/run.json", record)
        changes = [{"id": "i1", "change": "Say more."}] if verdict == "wrong" else []
        said = {"verdict": verdict, "done": verdict == "right", "improvements": changes}
        self.write(f"{folder}/feedback.json", said | {"infra": "the network was down"})

    def end_case(self, case, state="completed"):
        self.write(f"finetune/cases/{case}/r1/result.json", {"state": state, "at": self.tick()})

    def apply(self, name, case, number):
        request = f"{case}@nomem-{number}"
        asked = {"id": request, "case": case, "caseRev": 1, "phase": "nomem", "attempt": number}
        folder = f"finetune/applies/{name}"
        self.write(f"{folder}/inputs.json", [asked | {"improvements": [{"change": "Say more."}]}])
        self.write(f"{folder}/decisions.json", {request: {"i1": {"decision": "applied"}}})
        self.write(f"{folder}/diff.patch", "diff --git a/v0/p.md b/v1/p.md\n+more\n+yet\n-less\n")
        self.write(f"{folder}/applied.json", {"from": 0, "to": 1, "at": self.tick()})


class OkstraHome(Files):
    """A home in `.okstra`, and the project `shop` beside it."""

    def row(self, run_id, status="completed", task="cart", file="recent.jsonl", **more):
        row = {"runId": run_id, "status": status, "startedAt": self.tick(), "projectId": "shop"}
        row |= {"projectRoot": str(self.root / "shop"), "taskGroup": "web", "taskId": task}
        return self.append(f".okstra/{file}", row | {"taskType": "plan"} | more)

    def log(self, task, text):
        return self.write(f"shop/.okstra/tasks/web/{task}/runs/plan/prompts/worker.log", text)

    def project(self, name, **meta):
        self.write(f".okstra/projects/{name}/meta.json", {"projectId": name, **meta})
