package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

const (
	// One commit deletes up to keysPerCommit keys, or fewer if they hold over bytesPerCommit.
	keysPerCommit, bytesPerCommit = 512, 4 * chunk.Bytes
	// maxDeletePasses bounds a delete that producers keep adding to.
	maxDeletePasses = 8
)

// errDeleted means that another call has finished the delete.
var errDeleted = errors.New("the queue has been deleted")

// Delete removes every key of the queue. It closes the queue to consumers, and goes on only if
// checkUnused then returns nil. Progress is told how many tasks each commit has deleted.
func (l *Ledger) Delete(ctx context.Context, checkUnused func(context.Context) error, progress func(tasks int) error) error {
	d := &deletion{Ledger: l, checkUnused: checkUnused, progress: progress}
	err := retry.While(ctx, retry.Conflict, func() error { return d.begin(ctx) })
	if err != nil {
		return err
	}
	if err := d.run(ctx); err != nil && !errors.Is(err, errDeleted) {
		return err
	}
	l.rememberDefaults(layout.Defaults{})
	return nil
}

// deletion is one call of [Ledger.Delete].
type deletion struct {
	*Ledger
	checkUnused func(context.Context) error
	progress    func(tasks int) error
	// closed is the revision of the key that closes the queue. Each commit is guarded on it, so that
	// a slow call deletes nothing once another has finished and the name is in use again. It is zero
	// while the store is too full to take that key.
	closed int64
}

// begin closes the queue, unless it is in use. A consumer joins only while the key is absent, so
// each either is seen by the check that follows the put, or never joins.
func (d *deletion) begin(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	key := d.Keys.Deleting()
	stored, err := d.readBack(ctx, backend.Ref{Key: key})
	if err != nil {
		return err
	}
	if stored.Exists() && stored.Lease == 0 { // an earlier call has begun
		d.closed = stored.Modified
		return d.checkUnused(ctx)
	}
	// First on a lease, so that a crash here does not stop a queue that has a consumer.
	var revision int64
	lease, err := d.Store.Grant(ctx, Timeout)
	if err == nil {
		defer d.revoke(ctx, lease)
		revision, err = d.commitIfUnchanged(ctx, stored.Modified, backend.Put(key, nil, lease))
	}
	if errors.Is(err, backend.ErrFull) { // no consumer can join either, and deleting makes room
		return d.checkUnused(ctx)
	}
	if err == nil {
		err = d.checkUnused(ctx)
	}
	if err == nil {
		d.closed, err = d.commitIfUnchanged(ctx, revision, d.closingWrites()...)
	}
	if errors.Is(err, backend.ErrFull) {
		return nil
	}
	return err
}

// closingWrites also pause the queue, since a consumer of release 1 can still join.
func (d *deletion) closingWrites() []backend.Write {
	return []backend.Write{backend.Put(d.Keys.Deleting(), nil, 0), backend.Put(d.Keys.Paused, nil, 0)}
}

// commitIfUnchanged fails with [retry.ErrConflict] unless the key that closes the queue has a revision.
func (d *deletion) commitIfUnchanged(ctx context.Context, revision int64, writes ...backend.Write) (int64, error) {
	call := d.batcher.NewCall()
	outcome, err := call.Send(ctx, backend.Change{Guards: []backend.Guard{backend.Unchanged(d.Keys.Deleting(), revision)}, Writes: writes})
	switch {
	case err != nil:
		return 0, err
	case !outcome.Applied:
		return 0, retry.ErrConflict
	}
	return outcome.Revision, nil
}

// revoke goes on after ctx has ended. If it fails, the lease ends by itself.
func (d *deletion) revoke(ctx context.Context, lease backend.Lease) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = d.Store.Revoke(ctx, lease)
}

// run deletes in passes, until producers have added only a little during one. The last commit takes
// all that is left and opens the name again, so a task that came meanwhile is never left in part.
func (d *deletion) run(ctx context.Context) error {
	for range maxDeletePasses {
		left, err := d.pass(ctx)
		if err != nil {
			return err
		}
		if left <= keysPerCommit {
			break
		}
	}
	return d.commit(ctx, []backend.Write{backend.DeleteRange(d.Keys.Root.Range())})
}

// pass deletes the keys that are there as it begins, and returns how many the queue has then.
//
// Its order gives watchers no events. They take a timer that goes without its record for a task
// that is due, and an entry in Dead that goes with its record for a purge.
func (d *deletion) pass(ctx context.Context) (left int64, err error) {
	began, err := WithRetries(ctx, d.Revision)
	for _, folder := range []layout.Folder{d.Keys.Timer.Folder, d.Keys.Task, d.Keys.Root} {
		if err == nil {
			err = d.deleteOlder(ctx, folder, began)
		}
	}
	if err != nil {
		return 0, err
	}
	return WithRetries(ctx, func(ctx context.Context) (int64, error) { return chunk.Total(ctx, d.Store, d.Keys.Root.Range()) })
}

// deleteOlder deletes the keys of a folder that were written up to a revision, but not those that close the queue.
func (d *deletion) deleteOlder(ctx context.Context, folder layout.Folder, revision int64) error {
	closing := []string{d.Keys.Deleting(), d.Keys.Paused}
	for pager := chunk.NewKeyPager(d.Store, folder.Range()); pager.More(); {
		page, valueBytes, err := d.nextPage(ctx, pager)
		if err != nil {
			return err
		}
		page = slices.DeleteFunc(page, func(e backend.Entry) bool { return e.Modified > revision || slices.Contains(closing, e.Key) })
		for entries := range slices.Chunk(page, max(1, min(keysPerCommit, bytesPerCommit/max(1, valueBytes)))) {
			writes, tasks := d.deletesOf(entries)
			if err := d.commit(ctx, writes); err != nil {
				return err
			}
			if err := d.progress(tasks); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextPage lists keys, and reads one value to stand for the size of all that go with them.
func (d *deletion) nextPage(ctx context.Context, pager *chunk.KeyPager) (page []backend.Entry, valueBytes int, err error) {
	page, err = WithRetries(ctx, pager.Next)
	if err != nil || len(page) == 0 {
		return nil, 0, err
	}
	key := d.recordOrSelf(page[len(page)-1].Key)
	sample, err := WithRetries(ctx, func(ctx context.Context) (backend.Entry, error) { return d.readKey(ctx, key) })
	pager.Saw(len(sample.Value))
	return page, len(sample.Value), err
}

// recordOrSelf returns the key of a timer's record, and any other key as it is.
func (d *deletion) recordOrSelf(key string) string {
	if indexEntry, isTimer := d.Keys.Timer.IndexEntry(key); isTimer && indexEntry.ID() != "" {
		return d.Keys.Task.Key(indexEntry.ID())
	}
	return key
}

// deletesOf returns the writes that delete some keys, each timer with its record, and the number of records.
func (d *deletion) deletesOf(entries []backend.Entry) (writes []backend.Write, records int) {
	seen := make(map[string]bool, 2*len(entries))
	for _, entry := range entries {
		for _, key := range []string{entry.Key, d.recordOrSelf(entry.Key)} {
			if !seen[key] {
				seen[key], writes = true, append(writes, backend.Delete(key))
				if d.Keys.Task.Range().Contains(key) {
					records++
				}
			}
		}
	}
	return writes, records
}

// commit makes some deletes in one revision. It goes straight to the store, since it is a batch already.
func (d *deletion) commit(ctx context.Context, writes []backend.Write) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return retry.While(ctx, retry.Transient, func() error {
		if err := d.closeOnceThereIsRoom(ctx); err != nil {
			return err
		}
		var changes []backend.Change
		for some := range slices.Chunk(writes, backend.MaxOperations-1) {
			change := backend.Change{Writes: some}
			if d.closed != 0 {
				change.Guards = []backend.Guard{backend.Unchanged(d.Keys.Deleting(), d.closed)}
			}
			changes = append(changes, change)
		}
		outcomes, err := d.Store.Commit(ctx, changes...)
		if err == nil && !outcomes[0].Applied {
			return errDeleted
		}
		return err
	})
}

// closeOnceThereIsRoom closes a queue whose delete began in a full store.
func (d *deletion) closeOnceThereIsRoom(ctx context.Context) error {
	if d.closed != 0 {
		return nil
	}
	key := d.Keys.Deleting()
	outcomes, err := d.Store.Commit(ctx, backend.Change{
		Guards: []backend.Guard{backend.Absent(key)}, Writes: d.closingWrites(), Read: []string{key}, ReadIfRefused: []string{key},
	})
	if errors.Is(err, backend.ErrFull) {
		return nil
	}
	if err == nil && outcomes[0].Entries[0].Lease == 0 {
		d.closed = outcomes[0].Entries[0].Modified
		return d.checkUnused(ctx) // a consumer may have joined as soon as there was room
	}
	return err
}
