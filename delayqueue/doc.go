// Package delayqueue runs tasks at a later time, on one of your service's replicas, and keeps them
// through crashes.
//
// Open a [Queue] on a store with [New]. Any replica may call [Queue.Enqueue] to store a task. Every
// replica may call [Queue.Consume]: one consumer is elected as the leader and runs your [Handler], and
// the others stand by.
//
// # The parts
//
// The source files of each part start with the name in parentheses.
//
//   - [Queue] has the settings and the counts of one queue (queue).
//   - A [Request] describes a task to store (enqueue). [Queue.Get], [Queue.Wait] and [Queue.Cancel]
//     act on one [Task] (task).
//   - [Queue.Consume] runs due tasks (consume) through a [Handler] (handler). [Queue.Receive] is for
//     a caller that fetches tasks and answers them itself (receive).
//   - A [GroupRule] limits a group of tasks, or keeps them in order (group).
//   - A [Schedule] makes a task at each tick of a cron expression (schedule).
//   - [Queue.Atomically] and [OnSuccess] change tasks together with your own keys in the store (atomic).
//     Package outbox does the same with your SQL database.
//   - [Queue.List] finds the tasks that match a [Filter] (list), and [Queue.Bulk] changes them (bulk).
//   - [Queue.Watch] and [Queue.Replay] report what happens to tasks (watch).
//   - [Queue.Export] and [Queue.Import] copy a queue through a file (export, import).
//
// # What is promised
//
// An accepted task ends as done, cancelled, replaced or dead. It never starts before its due time, by
// the clock of the consumer that runs it. A consumer takes tasks in due order, unless they have groups or
// priorities. After [Queue.Cancel] succeeds, no further attempt is claimed. The limits of a [GroupRule]
// hold across all consumers.
//
// # What is not promised
//
// A task runs at least once, so a handler must be safe to repeat. The task runs again if an attempt did
// not succeed or its consumer lost its lease, even if the handler had done its work.
//
// A consumer that was frozen can wake up and continue while another consumer runs the same task. The
// queue drops the old attempt's result, and other systems can use [Task.Token] to refuse its writes.
//
// Claims and handlers run concurrently, so tasks can start and finish out of order unless their group
// is ordered.
package delayqueue
