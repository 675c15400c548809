// Package header names the gRPC metadata that the embedded server adds to etcd's
// protocol, so that the client can use it without linking the server.
package header

// SelfCompacting is present on the answer to a status request if the server
// drops history as it fills.
const SelfCompacting = "delayq-self-compacting"

// NeedsSpace is present on a transaction whose sender is short of space. Other servers
// ignore it.
const NeedsSpace = "delayq-needs-space"
