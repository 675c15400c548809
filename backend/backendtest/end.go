package backendtest

import (
	"context"
	"time"

	"github.com/delayq/delayq/backend"
)

var endCases = []testCase{
	{"EndedContextFailsCalls", endedContextFailsCalls},
	{"CancelEndsWatch", cancelEndsWatch},
	{"CloseEndsWatchesAndCalls", closeEndsWatchesAndCalls},
}

// wantCallsFail tries every method that takes a context.
func (p *probe) wantCallsFail(ctx context.Context, lease backend.Lease, want error) {
	p.Helper()
	_, _, err := p.Store.Get(ctx, backend.Ref{Key: p.key("a")})
	p.wantError("Get", err, want)
	_, err = p.Store.List(ctx, backend.Query{Range: p.all()})
	p.wantError("List", err, want)
	_, err = p.Store.Count(ctx, p.all())
	p.wantError("Count", err, want)
	_, err = p.Store.Commit(ctx, unguarded(put(p.key("a"), "1")))
	p.wantError("Commit", err, want)
	_, err = p.Store.Grant(ctx, longTTL)
	p.wantError("Grant", err, want)
	p.wantError("Renew", p.Store.Renew(ctx, lease), want)
	p.wantError("Revoke", p.Store.Revoke(ctx, lease), want)
	p.wantError("Watch", p.open(ctx, p.all(), 0).end(), want)
}

func endedContextFailsCalls(p *probe) {
	lease := p.grant(longTTL)
	stored := p.create(lease, p.key("leased"))

	cancelled, cancel := context.WithCancel(p.ctx)
	cancel()
	p.wantCallsFail(cancelled, lease, context.Canceled)

	expired, cancel := context.WithDeadline(p.ctx, time.Now().Add(-time.Second))
	defer cancel()
	p.wantCallsFail(expired, lease, context.DeadlineExceeded)
	p.wantStored(stored...)
}

func cancelEndsWatch(p *probe) {
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	s := p.open(ctx, p.all(), 0)
	s.step()
	go cancel()
	p.wantError("Watch", s.end(), context.Canceled)
}

func closeEndsWatchesAndCalls(p *probe) {
	lease := p.grant(longTTL)
	reading, busy := p.watch(p.all(), 0), p.watch(p.all(), 0)
	closed := make(chan error, 1)
	go func() { closed <- p.Store.Close() }()
	p.wantError("a watch that is being read", reading.end(), backend.ErrClosed)
	p.must(<-closed)
	p.wantError("a watch whose caller was busy", busy.end(), backend.ErrClosed)

	p.wantCallsFail(p.ctx, lease, backend.ErrClosed)
	p.must(p.Store.Close())
}
