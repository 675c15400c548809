"""Closes orders as they fall due, until Ctrl-C. Run as many workers as you like."""

import json
import sys
import time

from delayq import Problem, Queue

VISIBILITY = 60  # seconds from a crash of this worker until its task runs elsewhere
EXTEND_EVERY = 20  # seconds

orders = Queue("orders")


def close_order(task, lost):
    # A task can come twice, so real work here must be safe to repeat.
    # Long work should look at lost.is_set() between its steps, and return if it is true.
    print(f"closed order {json.loads(task['payload'])['order']}", flush=True)


def run(task):
    failure = None
    with orders.extending(task, VISIBILITY, EXTEND_EVERY) as lost:
        try:
            close_order(task, lost)
        except Exception as error:
            failure = repr(error)
    if lost.is_set():
        # The work may have stopped early, so it must not be reported as done.
        print(f"lost task {task['id']!r}", file=sys.stderr, flush=True)
    elif failure:
        orders.nack(task, failure)
    else:
        orders.ack(task)


def main():
    while True:
        try:
            for task in orders.receive(wait="30s", visibility=f"{VISIBILITY}s"):
                run(task)
        except (Problem, OSError) as error:
            if isinstance(error, Problem) and error.status < 500 and not error.task_is_lost:
                sys.exit(f"refused: {error}")
            # A task that got no answer comes again once its visibility is over.
            print(f"trying again: {error}", file=sys.stderr, flush=True)
            time.sleep(1)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        pass
