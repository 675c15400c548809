package backend

import (
	"context"
	"time"
)

// Inspector is a [Store] that can describe the server behind it. It is optional.
// A wrapper around a store that is not one returns [errors.ErrUnsupported].
type Inspector interface {
	// Space costs one small request, and may be polled. It fails with [ErrDenied]
	// if the login may not ask.
	Space(ctx context.Context) (Space, error)

	// Inspect may take a few seconds, and changes nothing. What the server does
	// not tell, or the login may not ask, is left zero.
	Inspect(ctx context.Context) (Health, error)
}

// Space is how full a store is, in bytes. Zero means unknown.
type Space struct {
	// Used is what counts against the quota.
	Used int64
	// Live is the part of Used that holds keys and their history. The rest is
	// free, and later writes fill it before Used grows.
	Live int64
	// Quota is the value of Used at which the store refuses writes.
	Quota int64
	// SelfCompacting says that the store is known to drop history as it fills.
	SelfCompacting bool
}

// Health is what a server says of itself.
type Health struct {
	// Product is the kind of server, such as "etcd".
	Product string
	// Version is empty if the login may not ask. Space and Alarms are then
	// unknown too.
	Version string
	// Unsupported is set if the backend does not work with this version.
	Unsupported *Problem

	Space Space
	// SpaceRemedy says how to make room in this kind of store.
	SpaceRemedy string

	// Alarms are the faults that keep the server from doing its work.
	Alarms []Problem
	// Warnings are risks that do not keep the server from doing its work.
	Warnings []Problem
	// Clock is nil if the server does not tell the time.
	Clock *Clock
}

// Problem is a fault and what to do about it, both for a person to read.
type Problem struct {
	Summary, Remedy string
}

// Clock compares a server's clock with this machine's.
type Clock struct {
	// Ahead is negative if the server's clock is behind.
	Ahead time.Duration
	// Margin is how far Ahead may be from the truth, either way.
	Margin time.Duration
}
