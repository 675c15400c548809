package webhook_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/webhook"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

func secret(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

// serve returns a handler that posts to a server, with two secrets.
func serve(t *testing.T, answer http.HandlerFunc) delayqueue.Handler {
	t.Helper()
	server := httptest.NewServer(answer)
	t.Cleanup(server.Close)
	handler, err := webhook.New(webhook.Options{URL: server.URL + "/hook?key=private", Secrets: []string{secret("a"), secret("b")}})
	if err != nil {
		t.Fatal(err)
	}
	return handler
}

func TestAJSONPayloadIsPostedUnchanged(t *testing.T) {
	posted := make(chan string, 1)
	handler := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Payload string }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		posted <- body.Payload
	})
	for name, payload := range wiretest.Payloads() {
		if err := handler.Handle(t.Context(), &delayqueue.Task{Payload: []byte(payload)}); err != nil {
			t.Fatal(err)
		}
		if got := <-posted; got != payload {
			t.Errorf("%s: got %.100q, want %.100q", name, got, payload)
		}
	}
}

func TestTheGroupAndPriorityArePostedUnchanged(t *testing.T) {
	type fields struct {
		Group    string `json:"group"`
		Priority int    `json:"priority"`
	}
	posted := make(chan fields, 1)
	handler := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		var body fields
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		posted <- body
	})
	want := fields{Group: `  租户/"7" <east> `, Priority: -100}
	if err := handler.Handle(t.Context(), &delayqueue.Task{Group: want.Group, Priority: want.Priority}); err != nil {
		t.Fatal(err)
	}
	if got := <-posted; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTheStandardLibraryVerifiesEachAttempt(t *testing.T) {
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	task := delayqueue.Task{
		ID: "订单.1", Payload: []byte("\xff"), ScheduledFor: time.Unix(1e9, 0),
		Headers: map[string]string{"traceparent": trace, "tracestate": "a\r\nb", "Authorization": "x"},
	}
	ids := make(chan string, 3)
	handler := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for letter, valid := range map[string]bool{"a": true, "b": true, "c": false} {
			verifier, _ := standardwebhooks.NewWebhook(secret(letter))
			if err := verifier.Verify(body, r.Header); (err == nil) != valid {
				t.Errorf("secret %s: got %v", letter, err)
			}
		}
		var got delayqueue.Task
		if err := json.Unmarshal(body, &got); err != nil || got.ID != "订单.1" || string(got.Payload) != "\xff" {
			t.Errorf("got %s, %v", body, err)
		}
		if r.Header.Get("Traceparent") != trace || r.Header.Get("Tracestate")+r.Header.Get("Authorization") != "" {
			t.Errorf("the headers are %v", r.Header)
		}
		ids <- r.Header.Get("Webhook-Id")
	})
	retried, later := task, task
	retried.Attempt, later.ScheduledFor = 2, time.Unix(2e9, 0)
	for _, attempt := range []*delayqueue.Task{&task, &retried, &later} {
		if err := handler.Handle(t.Context(), attempt); err != nil {
			t.Fatal(err)
		}
	}
	if first, second, third := <-ids, <-ids, <-ids; first != second || first == third {
		t.Errorf("the IDs are %s, %s for its retry, and %s for a later task", first, second, third)
	}
}

func TestTheResponseDecides(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		want       layout.Outcome
		delay      time.Duration
	}{
		{204, "5", layout.OutcomeSucceeded, 0},
		{500, "", layout.OutcomeFailed, 0},
		{503, "soon", layout.OutcomeFailed, 0},
		{429, "7200", layout.OutcomeFailed, 2 * time.Hour},
		{429, "99999999999999", layout.OutcomeFailed, 24 * time.Hour},
		{503, time.Now().Add(3 * time.Hour).UTC().Format(http.TimeFormat), layout.OutcomeFailed, 3 * time.Hour},
		{307, "", layout.OutcomeFailed, 0},
	} {
		handler := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/hook" {
				t.Error("a redirect was followed")
			}
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Retry-After", c.retryAfter)
			w.WriteHeader(c.status)
		})
		if got := state.ResultOf(handler.Handle(t.Context(), new(delayqueue.Task))); got.Outcome != c.want || got.Delay.Round(time.Hour) != c.delay {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestErrorsQuoteNothingPrivate(t *testing.T) {
	handler := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if err := handler.Handle(t.Context(), new(delayqueue.Task)); err == nil || strings.Contains(err.Error(), "private") {
		t.Errorf("a broken connection gave %v", err)
	}
	for _, options := range []webhook.Options{
		{URL: "ftp://localhost/private", Secrets: []string{secret("a")}},
		{URL: "http://me:private@local host/", Secrets: []string{secret("a")}},
		{URL: "http://localhost/"},
		{URL: "http://localhost/", Secrets: []string{"whsec_private"}},
	} {
		if _, err := webhook.New(options); !errors.Is(err, delayqueue.ErrInvalid) || strings.Contains(err.Error(), "private") {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}

func TestSecretFilesReadAsSaved(t *testing.T) {
	got, err := webhook.ReadSecrets(strings.NewReader("\uFEFF# new\r\n" + secret("a") + " \r\n\r\n" + secret("b")))
	if err != nil || !slices.Equal(got, []string{secret("a"), secret("b")}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRetryAfterNoTimeMeansTheBackoff(t *testing.T) {
	for _, now := range []string{"0", "Sat, 01 Jan 2000 00:00:00 GMT"} {
		handler := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", now)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		if got := state.ResultOf(handler.Handle(t.Context(), new(delayqueue.Task))); got.Delay != 0 {
			t.Errorf("%s: got %+v", now, got)
		}
	}
}

func TestAStalledBodyDoesNotHoldTheHandler(t *testing.T) {
	handler := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	if err := handler.Handle(t.Context(), new(delayqueue.Task)); err != nil {
		t.Error(err)
	}
}

func TestAResponseWithHugeHeadersFailsTheAttempt(t *testing.T) {
	handler := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Filler", strings.Repeat("x", 1<<20)) })
	if err := handler.Handle(t.Context(), new(delayqueue.Task)); err == nil || !strings.Contains(err.Error(), "262144") {
		t.Errorf("got %v, want an error that names the limit", err)
	}
}
