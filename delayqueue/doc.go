// Package delayqueue runs work later, on time, on one replica, whatever
// crashes.
//
// Open a [Queue] on a store with [New]. Any replica may [Queue.Enqueue] a task,
// and every replica may call [Queue.Consume]: one is elected to run the
// handler, and the others stand by. [Queue.Watch] follows or replays what
// happened. [Queue.Atomically] and [OnSuccess] change tasks together with your
// own keys in the store, and package outbox does so with your SQL database.
//
// # What is promised
//
// An accepted task ends done, cancelled, replaced or dead. It never starts
// before its due time by the clock of the consumer that runs it. A consumer
// takes tasks in due order, unless they have groups or priorities. After
// [Queue.Cancel] succeeds, no further attempt is claimed. The limits of a
// [GroupRule] hold across all consumers.
//
// # What is not
//
// Delivery is at least once. A task runs again if an attempt did not succeed or
// its consumer lost its lease, even if the handler had done its work, so a
// handler must be safe to repeat. A consumer that was frozen can wake up and
// carry on beside its successor; the queue drops its result, and [Task.Token]
// lets other systems refuse its writes. Claims and handlers run concurrently, so
// tasks can start and finish out of order unless their group is ordered.
package delayqueue
