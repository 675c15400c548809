"""Closes orders as they fall due, until Ctrl-C. Run as many workers as you like."""

import json
import sys
import time

from delayq import Problem, Queue

orders = Queue("orders")


def close_order(task):
    # A task can come twice, so real work here must be safe to repeat.
    print(f"closed order {json.loads(task['payload'])['order']}", flush=True)


def work():
    for task in orders.receive(wait="30s", visibility="1m"):
        try:
            close_order(task)
        except Exception as error:
            orders.nack(task, repr(error))
        else:
            orders.ack(task)


while True:
    try:
        work()
    except KeyboardInterrupt:
        break
    except (Problem, OSError) as error:
        if isinstance(error, Problem) and error.status < 500 and error.code != "stale":
            sys.exit(f"refused: {error}")
        # A task that got no answer comes again once its visibility is over.
        print(f"trying again: {error}", file=sys.stderr, flush=True)
        time.sleep(1)
