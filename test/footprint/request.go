//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

const (
	queueName = "default"
	queuePath = "/v1/queues/" + queueName
	// quickAnswer is the target for each request that is timed.
	quickAnswer = time.Second
)

// answer is a whole response.
type answer struct {
	status int
	header http.Header
	body   []byte
	took   time.Duration
}

func (a answer) unexpected() error { return fmt.Errorf("status %d: %.300s", a.status, a.body) }

// decode fails unless the status is 200.
func (a answer) decode(into any) error {
	if a.status != http.StatusOK {
		return a.unexpected()
	}
	return json.Unmarshal(a.body, into)
}

func (s *server) request(ctx context.Context, method, path string, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	began := time.Now()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{status: response.StatusCode, header: response.Header, body: text, took: time.Since(began)}, err
}

// getJSON returns how long the answer took.
func (s *server) getJSON(ctx context.Context, path string, into any) (time.Duration, error) {
	a, err := s.request(ctx, http.MethodGet, path, nil)
	if err != nil {
		return 0, err
	}
	return a.took, a.decode(into)
}

type task struct{ ID, Kind, Payload string }

// taskPage may be short or empty, and still have a Next.
type taskPage struct {
	Tasks []task
	Next  string
	took  time.Duration
}

func (s *server) listTasks(ctx context.Context, query, after string) (page taskPage, err error) {
	page.took, err = s.getJSON(ctx, queuePath+"/tasks?"+query+"&after="+url.QueryEscape(after), &page)
	return page, err
}

// expectWaiting fails unless the queue has just so many waiting tasks.
func (s *server) expectWaiting(ctx context.Context, want int) error {
	var stats struct{ Scheduled, Ready int }
	if _, err := s.getJSON(ctx, queuePath+"/stats", &stats); err != nil {
		return err
	}
	if got := stats.Scheduled + stats.Ready; got != want {
		return fmt.Errorf("%d tasks wait, want %d", got, want)
	}
	return nil
}
