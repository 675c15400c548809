"""A small client of delayq's HTTP API, on the standard library alone."""

import base64
import contextlib
import http.client
import json
import os
import threading
import time
import urllib.error
import urllib.parse
import urllib.request


class Problem(Exception):
    """An error that the server answered with. `code` names its cause, and `id` its task."""

    def __init__(self, problem):
        super().__init__(problem["detail"])
        self.status, self.code, self.id = problem["status"], problem["code"], problem.get("id")

    @property
    def task_is_lost(self):
        """Whether an extend, ack or nack was refused because the attempt is over."""
        return self.code in ("stale", "not_found")


class Queue:
    """One queue of the server at DELAYQ_URL, called with DELAYQ_API_TOKEN if that is set."""

    def __init__(self, name):
        server = os.environ.get("DELAYQ_URL", "http://127.0.0.1:7420").rstrip("/")
        self.url = f"{server}/v1/queues/{name}"
        self.headers = {"Content-Type": "application/json"}
        if token := os.environ.get("DELAYQ_API_TOKEN"):
            self.headers["Authorization"] = f"Bearer {token}"

    def enqueue(self, **task):
        """A payload that is a str is stored as it is, and any other as json.dumps writes it."""
        return self.call("POST", "/tasks", task)

    def cancel(self, task_id):
        self.call("DELETE", _task_path(task_id))

    def wait(self, task_id, timeout=float("inf")):
        """Returns the task once it is done, dead or cancelled. Raises TimeoutError after timeout seconds."""
        deadline = time.monotonic() + timeout
        while True:
            seconds = min(max(deadline - time.monotonic(), 0), 60)  # the server waits a minute at most
            task = self.call("GET", f"{_task_path(task_id)}?wait={seconds:.3f}s")
            if task["state"] in ("done", "dead", "cancelled"):
                return task
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{task_id} is still {task['state']}")

    def receive(self, **options):
        return self.call("POST", "/receive", options)["tasks"]

    def extend(self, task, checkpoint=None, **options):
        """Takes more time. A checkpoint is stored as a result is, for the task's next delivery. "" removes it."""
        body = {"receipt": task["receipt"], **options, **_data("checkpoint", checkpoint)}
        return self.call("POST", "/extend", body)["deadline"]

    @contextlib.contextmanager
    def extending(self, task, visibility=60, every=20):
        """Keeps a task that was just received for as long as the with block runs.

        Give the visibility that it was received with, in seconds. A thread asks for that much
        time again every few seconds. The block gets a threading.Event, which is set if the task is
        lost: it was cancelled, replaced or timed out, or no extension succeeded in time.
        """
        if not 0 < every < visibility:
            raise ValueError("every must be above zero and less than visibility")
        finished, lost = threading.Event(), threading.Event()
        body = {"receipt": task["receipt"], "visibility": f"{visibility:.3f}s"}

        def keep():
            # The deadline is counted on this machine's clock, which may differ from the server's.
            deadline = time.monotonic() + visibility
            while not finished.wait(min(every, deadline - time.monotonic())):
                asked = time.monotonic()
                if asked >= deadline:
                    lost.set()
                    return
                try:
                    self.call("POST", "/extend", body, timeout=min(deadline - asked, 10))
                    deadline = asked + visibility
                except (Problem, OSError) as error:
                    if isinstance(error, Problem) and error.task_is_lost:
                        lost.set()
                        return

        thread = threading.Thread(target=keep, daemon=True)
        thread.start()
        try:
            yield lost
        finally:
            finished.set()
            thread.join()

    def ack(self, task, result=None):
        """A result that is a str or bytes is stored as it is, and any other as json.dumps writes it."""
        self.call("POST", "/ack", {"receipt": task["receipt"], **_data("result", result)})

    def nack(self, task, error):
        self.call("POST", "/nack", {"receipt": task["receipt"], "error": error})

    def call(self, method, path, body=None, timeout=90):
        """Raises Problem for a refusal, and OSError if there is no answer."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, self.headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=timeout) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            if error.headers.get_content_type() != "application/problem+json":
                raise
            raise Problem(json.load(error)) from None
        except http.client.HTTPException as error:
            raise ConnectionError("the answer was cut short") from error


def _task_path(task_id):
    return "/tasks/" + urllib.parse.quote(task_id, safe="").replace(".", "%2E")


def _data(field, value):
    if isinstance(value, bytes):
        return {f"{field}_base64": base64.b64encode(value).decode()}
    return {} if value is None else {field: value}
