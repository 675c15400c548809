package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

func (h *Handler) addEventRoutes() {
	event := h.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[delayqueue.Event](), true, "")
	streams := new(streamCount)
	add(h, operation{
		route: "GET /events", id: "watch", right: RightRead, summary: "Follow the queue's events",
		refuse: refuseStream,
		responses: map[string]*huma.Response{
			"200": {
				Description: `Server-sent events. The data of each message is an event, and one named "problem" ends the stream.`,
				Content:     map[string]*huma.MediaType{eventStreamType: {Schema: event}},
			},
			"204": {Description: "Only for a browser's EventSource, to stop it from reconnecting after the end of its stream."},
		},
	}, func(ctx context.Context, q *delayqueue.Queue, in *watchRequest) (*huma.StreamResponse, error) {
		return h.watch(ctx, q, in, streams)
	})
}

type watchRequest struct {
	LastEventID string   `header:"Last-Event-ID" doc:"The id of the last message that was handled. It overrides from and back"`
	From        int64    `query:"from" minimum:"1" doc:"The first revision to include; from now on by default"`
	Back        int64    `query:"back" minimum:"1" doc:"In place of from, how many revisions before now to start, as far as they are kept"`
	Types       []string `query:"type" nullable:"false" doc:"Only these types of event. Repeat it, or put commas between"`
	ID          string   `query:"id" doc:"Only the events of the task with this ID"`
	Rebuild     bool     `query:"rebuild" doc:"Report a gap and go on, where history is compacted"`
	NoFollow    bool     `query:"no_follow" doc:"End at the present"`
	NoPayload   bool     `query:"no_payload" doc:"Send each task with an empty payload, and no checkpoint or result"`
}

func (h *Handler) watch(ctx context.Context, q *delayqueue.Queue, in *watchRequest, streams *streamCount) (*huma.StreamResponse, error) {
	options := delayqueue.WatchOptions{Rebuild: in.Rebuild, NoFollow: in.NoFollow}
	for _, name := range in.Types {
		options.Types = append(options.Types, delayqueue.EventType(name))
	}
	if in.ID != "" {
		options.IDs = []string{in.ID}
	}
	if err := cmp.Or(delayqueue.ReplayOptions{Types: options.Types}.Validate(), limit.Text("ID", in.ID)); err != nil {
		return nil, err
	}
	return &huma.StreamResponse{Body: func(request huma.Context) {
		if in.LastEventID == endID {
			request.SetStatus(http.StatusNoContent)
			return
		}
		if !streams.add() {
			request.SetHeader("Retry-After", streamRetryAfter)
			refuseStream(request, errTooManyStreams)
			return
		}
		defer streams.remove()
		ctx, cancel := h.whileAllowed(ctx)
		defer cancel()
		start, err := startOf(ctx, q, in)
		if err = cmp.Or(revocation(ctx), err); err != nil {
			refuseStream(request, problemOf(err))
			return
		}
		noteLongLived(ctx)
		stream := openStream(request, start.String(), cancel)
		defer stream.close()
		err = sendEvents(ctx, q, options, start, in.NoPayload, stream)
		if err = cmp.Or(revocation(ctx), err); err != nil {
			stream.fail(problemOf(err))
		} else if in.NoFollow {
			stream.finish()
		}
	}}, nil
}

// startOf settles where a stream starts, while a fault can still have a status.
func startOf(ctx context.Context, q *delayqueue.Queue, in *watchRequest) (start position, err error) {
	if start, err = parsePosition(in.LastEventID); err != nil {
		return start, err
	}
	if start.revision = cmp.Or(start.revision, in.From); start.revision == 0 {
		now, err := q.Revision(ctx)
		if err == nil {
			start.revision, err = q.OldestRevision(ctx, now+1-in.Back)
		}
		return start, err
	}
	oldest, err := q.OldestRevision(ctx, start.revision)
	if err == nil && start.revision < oldest && !in.Rebuild {
		err = &backend.CompactedError{Oldest: oldest}
	}
	return start, err
}

// sendEvents sends the events after a position.
func sendEvents(ctx context.Context, q *delayqueue.Queue, options delayqueue.WatchOptions, start position, noPayload bool, stream *eventStream) error {
	at := position{revision: start.revision}
	options.From = start.revision
	options.OnProgress = func(next int64) {
		if next > at.revision {
			at = position{revision: next}
			stream.advance(at.String())
		}
	}
	defer stream.write("") // sends the last such id
	for event, err := range q.Watch(ctx, options) {
		// A watch may hold events that it read before the token was revoked.
		if err = cmp.Or(revocation(ctx), err); err != nil {
			return err
		}
		if noPayload && event.Task != nil {
			dropData(event.Task)
		}
		at = at.after(event)
		if handled := at.revision == start.revision && at.handled > 0 && at.handled <= start.handled; !handled {
			stream.send("id: "+at.String(), event)
		}
	}
	return nil
}

// position is a message's id: a revision to go on from, and how many of its events
// have been handled already.
type position struct {
	revision int64
	handled  uint64
}

func (p position) after(e delayqueue.Event) position {
	switch {
	case e.Next != e.Revision || e.Gap != nil || e.Rebuilt:
		return position{revision: e.Next}
	case e.Revision == p.revision:
		return position{e.Revision, p.handled + 1}
	default:
		return position{e.Revision, 1}
	}
}

func (p position) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%d.%d", p.revision, p.handled), ".0")
}

func parsePosition(id string) (p position, err error) {
	if id == "" {
		return p, nil
	}
	revision, handled, partly := strings.Cut(id, ".")
	if p.revision, err = strconv.ParseInt(revision, 10, 64); err == nil && partly {
		p.handled, err = strconv.ParseUint(handled, 10, 32)
	}
	if err != nil || p.revision < 1 {
		return p, taskjson.Invalid(lastEventID, errors.New("send the id of a message, unchanged"))
	}
	return p, nil
}
