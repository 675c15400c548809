"""A small client of delayq's HTTP API, on the standard library alone."""

import http.client
import json
import os
import urllib.error
import urllib.parse
import urllib.request


class Problem(Exception):
    """An error that the server answered with. `code` names its cause, and `id` its task."""

    def __init__(self, problem):
        super().__init__(problem["detail"])
        self.status, self.code, self.id = problem["status"], problem["code"], problem.get("id")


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
        self.call("DELETE", "/tasks/" + urllib.parse.quote(task_id, safe="").replace(".", "%2E"))

    def receive(self, **options):
        return self.call("POST", "/receive", options)["tasks"]

    def ack(self, task):
        self.call("POST", "/ack", {"receipt": task["receipt"]})

    def nack(self, task, error):
        self.call("POST", "/nack", {"receipt": task["receipt"], "error": error})

    def call(self, method, path, body=None):
        """Raises Problem for a refusal, and OSError if there is no answer."""
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, self.headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=90) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            if error.headers.get_content_type() != "application/problem+json":
                raise
            raise Problem(json.load(error)) from None
        except http.client.HTTPException as error:
            raise ConnectionError("the answer was cut short") from error
