package lock

import (
	"context"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// Info describes a lock that cannot be taken. Its times are by the holder's clock.
type Info struct {
	Name  string    `json:"name"`
	Owner string    `json:"owner"`
	Token int64     `json:"token"`
	Since time.Time `json:"since"`
	// KeptUntil is the end of the holder's AtLeast, or zero if it gave none.
	KeptUntil time.Time `json:"kept_until,omitzero"`
	// Released says that the holder is gone, and only AtLeast keeps the lock.
	Released bool `json:"released"`
}

// List returns the locks that are held, in the order of their keys. Of the options
// it reads only Prefix.
func List(ctx context.Context, store backend.Store, options Options) ([]Info, error) {
	locks, err := list(ctx, store, options.Prefix)
	if err != nil {
		return nil, &delayqueue.Error{Op: "list locks", Err: err}
	}
	return locks, nil
}

func list(ctx context.Context, store backend.Store, prefix string) ([]Info, error) {
	if store == nil {
		return nil, errNoStore
	}
	prefix, err := limit.Prefix(prefix)
	if err != nil {
		return nil, err
	}
	page, err := format.Checked(store, prefix).List(ctx, backend.Query{Range: layout.Locks(prefix).Range()})
	if err != nil {
		return nil, err
	}
	var locks []Info
	for _, entry := range page.Entries {
		// A holder's key sorts just before its minimum's, and stands for both.
		if info := describe(prefix, entry); len(locks) == 0 || locks[len(locks)-1].Name != info.Name {
			locks = append(locks, info)
		}
	}
	return locks, nil
}

func describe(prefix string, entry backend.Entry) Info {
	name, holder := layout.LockName(prefix, entry.Key), layout.DecodeHolder(entry.Value)
	info := Info{
		Name:     name,
		Owner:    holder.Owner,
		Token:    entry.Modified,
		Since:    holder.Since,
		Released: entry.Key != layout.NewLockKeys(prefix, name).Holder,
	}
	if holder.AtLeast > 0 {
		info.KeptUntil = holder.Since.Add(holder.AtLeast)
	}
	return info
}
