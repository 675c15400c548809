package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/group"
)

// caller is what the bearer of one token may do. It never changes.
type caller struct {
	name string
	// queues are patterns.
	queues []string
	// rights include those that admin implies.
	rights []Right

	// set is nil for a caller that needed no token.
	set    *TokenSet
	digest digest
}

// unrestricted is the caller of a server that has no tokens.
var unrestricted = &caller{queues: []string{everyQueue}, rights: allRights}

// newCaller fills in the defaults of a token, which has that number in its list.
func newCaller(t Token, number int) *caller {
	c := &caller{name: cmp.Or(t.Name, fmt.Sprintf("token-%d", number)), queues: slices.Clone(t.Queues), rights: []Right{}}
	if t.Queues == nil {
		c.queues = []string{everyQueue}
	}
	for _, right := range allRights {
		given := t.Rights == nil || slices.Contains(t.Rights, right) || slices.Contains(t.Rights, RightAdmin)
		if given && (right == RightRead || !t.ReadOnly) {
			c.rights = append(c.rights, right)
		}
	}
	return c
}

// callerKey is in the context of a request whose token a guard has accepted.
type callerKey struct{}

func callerOf(ctx context.Context) *caller {
	if c, ok := ctx.Value(callerKey{}).(*caller); ok {
		return c
	}
	return unrestricted
}

func (c *caller) has(right Right) bool { return slices.Contains(c.rights, right) }

func (c *caller) readOnly() bool { return len(c.rights) == 1 && c.has(RightRead) }

func (c *caller) mayUse(queue string) bool {
	return slices.ContainsFunc(c.queues, func(pattern string) bool { return group.Matches(pattern, queue) })
}

// need is what a request asks of its token.
type need struct {
	right Right
	scope scope
	queue string // only for oneQueue
}

// anyToken is the right of a route that every token may call.
const anyToken Right = "none"

// scope says on which queues a right is needed.
type scope string

const (
	// oneQueue is the queue that the path names.
	oneQueue scope = "queue"
	// allQueues is for a route that shows or changes the whole store.
	allQueues scope = "all_queues"
	// ownQueues is for a route that leaves the other queues out of its answer.
	ownQueues scope = "own_queues"
)

// check returns nil if the caller has what is needed.
func (c *caller) check(n need) *problem {
	var lack string
	switch {
	case n.scope == oneQueue && !c.mayUse(n.queue):
		lack = fmt.Sprintf("the token is not for the queue %.80q", n.queue)
	case n.right != anyToken && !c.has(n.right) && c.readOnly():
		lack = fmt.Sprintf("the token is read-only, and this needs the right %q", n.right)
	case n.right != anyToken && !c.has(n.right):
		lack = fmt.Sprintf("the token lacks the right %q", n.right)
	case n.scope == allQueues && !slices.Contains(c.queues, everyQueue):
		lack = fmt.Sprintf("this needs the right %q on all queues, and the token is for only some", n.right)
	default:
		return nil
	}
	return newProblem(http.StatusForbidden, "forbidden", lack+"; GET /v1/access says what it allows")
}
