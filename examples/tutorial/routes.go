package main

import (
	"errors"
	"net/http"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func routes(q *delayqueue.Queue) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /reminders/{id}", func(w http.ResponseWriter, r *http.Request) {
		delay, err := time.ParseDuration(r.FormValue("in"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request := delayqueue.Request{ID: r.PathValue("id"), Delay: delay, IfExists: delayqueue.Replace}
		_, err = remind.Enqueue(r.Context(), q, reminder{To: r.FormValue("to")}, request)
		answer(w, err)
	})
	mux.HandleFunc("DELETE /reminders/{id}", func(w http.ResponseWriter, r *http.Request) {
		answer(w, q.Cancel(r.Context(), r.PathValue("id")))
	})
	return mux
}

func answer(w http.ResponseWriter, err error) {
	switch {
	case err == nil:
		w.WriteHeader(http.StatusNoContent)
	case errors.Is(err, delayqueue.ErrInvalid):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, delayqueue.ErrNotFound), errors.Is(err, delayqueue.ErrRunning), errors.Is(err, delayqueue.ErrFinished):
		http.Error(w, "no such reminder is waiting", http.StatusNotFound)
	default:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}
