package httpapi

import "net/http"

// recorder notes how a request was answered.
type recorder struct {
	http.ResponseWriter
	status int
	// code is that of the problem, if the answer was one.
	code  string
	bytes int64
	// returned is false after a panic.
	returned bool
}

func (r *recorder) WriteHeader(status int) {
	if r.status == 0 && status >= http.StatusOK {
		r.status = status
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Write(text []byte) (int, error) {
	if r.status == 0 {
		r.status = http.StatusOK
	}
	n, err := r.ResponseWriter.Write(text)
	r.bytes += int64(n)
	return n, err
}

// Unwrap is for [http.ResponseController].
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// FlushError is for [http.ResponseController], which would otherwise call Flush and lose the error.
func (r *recorder) FlushError() error { return http.NewResponseController(r.ResponseWriter).Flush() }

// Flush implements [http.Flusher].
func (r *recorder) Flush() { _ = r.FlushError() }

// finalStatus is for a request whose handler has ended.
func (r *recorder) finalStatus() int {
	switch {
	case r.status != 0:
		return r.status
	case r.returned:
		return http.StatusOK
	default:
		return http.StatusInternalServerError
	}
}

// noteProblem tells each recorder of a response which problem it is.
func noteProblem(w http.ResponseWriter, p *problem) {
	for {
		if r, ok := w.(*recorder); ok {
			r.code = p.Code
		}
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return
		}
		w = wrapper.Unwrap()
	}
}
