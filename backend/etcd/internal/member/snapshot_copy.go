package member

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

// bytesPerCommit bounds the memory that a copy takes.
const bytesPerCommit = 8 << 20

// recordCopier copies the records of a snapshot to a new database.
//
// A snapshot's checksum is made as it is sent, so it does not show damage from before then.
// etcd reads a database's pages on a goroutine of its own, where a bad one ends the process.
// So etcd is given only this copy, whose pages are new.
type recordCopier struct {
	// onProgress is told how many bytes of keys and values have been copied.
	onProgress func(done int64)

	target          *bbolt.DB
	tx              *bbolt.Tx // the open transaction of target
	done, committed int64
	// revision is that of the last change that was copied.
	revision int64
	// writeErr is a failure that is no fault of the snapshot.
	writeErr error
}

// copyRecords makes the database at target, and returns its last revision.
func copyRecords(ctx context.Context, path, target string, onProgress func(done int64)) (revision int64, err error) {
	c := &recordCopier{onProgress: onProgress}
	// The copy is only read, by this process, so it need not reach the disk.
	if c.target, err = bbolt.Open(target, 0o600, &bbolt.Options{NoSync: true, NoFreelistSync: true}); err != nil {
		return 0, err
	}
	defer c.target.Close()
	if c.tx, err = c.target.Begin(true); err != nil {
		return 0, err
	}
	defer func() {
		if c.tx != nil {
			_ = c.tx.Rollback() // it is empty, or the copy has failed
		}
	}()
	err = c.copyFile(ctx, path)
	if err != nil && c.writeErr == nil && ctx.Err() == nil {
		err = badSnapshot(path, fmt.Errorf("its checksum is right, but it holds no sound etcd database (%w); restore an earlier backup", err))
	}
	return c.revision, err
}

func (c *recordCopier) copyFile(ctx context.Context, path string) (err error) {
	// The file is mapped into memory, and a bad page may point past its end.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer recoverAsError(&err)
	source, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return err
	}
	defer source.Close()
	return source.View(func(tx *bbolt.Tx) error {
		if tx.Bucket(schema.Key.Name()) == nil || tx.Bucket(schema.Meta.Name()) == nil {
			return errors.New("it belongs to another program")
		}
		if err := tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error { return c.copyBucket(ctx, name, bucket) }); err != nil {
			return err
		}
		return c.commit()
	})
}

// copyBucket copies one bucket. etcd has none inside another.
func (c *recordCopier) copyBucket(ctx context.Context, name []byte, bucket *bbolt.Bucket) error {
	// A small bucket is stored inside its parent, as one leaf. If that is no leaf, a cursor would loop for ever.
	if bucket == nil || bucket.Root() == 0 && bucket.Stats().InlineBucketInuse == 0 {
		return errors.New("a bucket is damaged")
	}
	if _, err := c.tx.CreateBucket(name); err != nil {
		return err
	}
	var previous []byte
	return bucket.ForEach(func(key, value []byte) error {
		if bytes.Compare(previous, key) >= 0 {
			return errors.New("its keys are out of order")
		}
		previous = key
		if bytes.Equal(name, schema.Auth.Name()) && bytes.Equal(key, schema.AuthEnabledKeyName) {
			return nil // the embedded store has no login, and could not use itself with one
		}
		if bytes.Equal(name, schema.Key.Name()) {
			c.revision = mvcc.BytesToRev(key).Main
			if err := proto.Unmarshal(value, new(mvccpb.KeyValue)); err != nil {
				return err
			}
		}
		copied := c.tx.Bucket(name)
		copied.FillPercent = 1 // the keys come in order
		if err := copied.Put(key, bytes.Clone(value)); err != nil {
			return err
		}
		if c.done += int64(len(key) + len(value)); c.done-c.committed < bytesPerCommit {
			return nil
		}
		return errors.Join(ctx.Err(), c.commit())
	})
}

// commit ends the open transaction, and begins the next.
func (c *recordCopier) commit() error {
	if c.writeErr = c.tx.Commit(); c.writeErr == nil {
		c.tx, c.writeErr = c.target.Begin(true)
	}
	c.committed = c.done
	c.onProgress(c.done)
	return c.writeErr
}
