"""Places three orders, each to be closed unless it is paid. One is paid."""

from delayq import Queue

orders = Queue("orders")

for number in (1, 2, 3):
    task = orders.enqueue(id=f"close-{number}", payload={"order": number}, delay="2s", if_exists="replace")
    print(f"order {number} closes at {task['due']}")

orders.cancel("close-2")
print("order 2 is paid")
