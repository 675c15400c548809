package etcd

import "time"

// Patient gives each call a minute. Under the race detector, an embedded server needs
// seconds of a slow processor to check the largest commit.
func Patient(s *Store) *Store {
	s.timeout = time.Minute
	return s
}

// LoginOptions are the dial options with which [Open] logs in.
var LoginOptions = loginOptions
