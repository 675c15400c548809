package httpapi

import (
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

// lastTaskReads is how many schedules' last tasks one request reads at a time.
const lastTaskReads = 8

type schedulePage struct {
	Schedules []*delayqueue.ScheduleInfo `json:"schedules" nullable:"false"`
	Next      string                     `json:"next,omitempty" doc:"Absent on the last page. A page of large schedules has fewer than the limit"`
}

func (p schedulePage) writeJSON(w io.Writer) error {
	return writeList(w, "schedules", p.Schedules, "next", p.Next)
}

type scheduleQuery struct {
	Limit     int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	After     string `query:"after" doc:"The next of the page before"`
	LastTask  bool   `query:"last_task" doc:"Send each schedule with its newest task"`
	NoPayload bool   `query:"no_payload" doc:"Send each schedule, and its newest task, with an empty payload"`
}

// trim drops the payloads of a schedule if they are not wanted, and returns the memory that it then takes.
func (in *scheduleQuery) trim(s *delayqueue.ScheduleInfo) (bytes int) {
	if last := s.LastTask; last != nil {
		if in.NoPayload {
			dropData(last)
		}
		bytes = limit.Memory(last.Payload, last.Headers) + len(last.Checkpoint) + len(last.Result)
		for _, attempt := range last.History {
			bytes += len(attempt.Error)
		}
	}
	if in.NoPayload {
		s.Task.Payload = nil
	}
	return bytes + limit.Memory(s.Task.Payload, s.Task.Headers)
}

func listSchedules(ctx context.Context, q *delayqueue.Queue, in *scheduleQuery) (*reply[schedulePage], error) {
	page := schedulePage{Schedules: []*delayqueue.ScheduleInfo{}}
	bytes := 0
	for s, err := range q.SchedulesAfter(ctx, in.After) {
		if err != nil {
			return nil, err
		}
		if n := len(page.Schedules); n == in.Limit || bytes >= chunk.Bytes {
			page.Next = page.Schedules[n-1].Name
			break
		}
		page.Schedules = append(page.Schedules, s)
		bytes += in.trim(s)
	}
	if in.LastTask {
		return replyWith(withLastTasks(ctx, q, in, page))
	}
	return replyWith(page, nil)
}

// withLastTasks adds each schedule's newest task to a page, and ends it early if it grows too large.
func withLastTasks(ctx context.Context, q *delayqueue.Queue, in *scheduleQuery, page schedulePage) (schedulePage, error) {
	done, bytes := 0, 0
	for some := range slices.Chunk(page.Schedules, lastTaskReads) {
		if err := readAgain(ctx, q, some); err != nil {
			return schedulePage{}, err
		}
		for _, s := range some {
			done, bytes = done+1, bytes+in.trim(s)
			if bytes >= chunk.Bytes && done < len(page.Schedules) {
				return schedulePage{Schedules: slices.Clone(page.Schedules[:done]), Next: s.Name}, nil
			}
		}
	}
	return page, nil
}

// readAgain replaces listed schedules with what reading each alone gives. One that is damaged, or
// has just been deleted, stays as it was listed.
func readAgain(ctx context.Context, q *delayqueue.Queue, listed []*delayqueue.ScheduleInfo) error {
	reads, ctx := errgroup.WithContext(ctx)
	for i, s := range listed {
		reads.Go(func() error {
			whole, err := q.GetSchedule(ctx, s.Name)
			switch {
			case err == nil:
				listed[i] = whole
			case !errors.Is(err, delayqueue.ErrNoSchedule) && !errors.Is(err, schedule.ErrDamaged):
				return err
			}
			return nil
		})
	}
	return reads.Wait()
}
