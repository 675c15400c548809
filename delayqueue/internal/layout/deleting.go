package layout

// Deleting returns one empty key, which is present while the queue is being deleted. No consumer
// joins while it is. It is on a lease until the delete has found that there is no consumer, and
// then on none, so that a queue of which only a part is left stays closed.
func (k Keys) Deleting() string { return k.Root.Key("deleting") }
