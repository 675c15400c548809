package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/delayqueue"
)

const backupType = "application/octet-stream"

var errNoBackup = newProblem(http.StatusNotFound, "no_backup",
	"this server does not run the embedded store; back up etcd with delayq backup or etcdctl snapshot save, and Redis with redis-cli --rdb")

func (h *Handler) addBackupRoute() {
	file := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	op := operation{
		route: "GET /v1/backup", id: "getBackup", right: RightAdmin, summary: "Download a backup of the embedded store",
		responses: map[string]*huma.Response{
			"200": {Description: "The file that delayq restore takes", Content: map[string]*huma.MediaType{backupType: file}},
		},
	}
	addGlobal(h, op, func(context.Context, *struct{}) (*huma.StreamResponse, error) {
		if h.options.Backup == nil {
			return nil, errNoBackup
		}
		return &huma.StreamResponse{Body: h.sendBackup}, nil
	})
}

func (h *Handler) sendBackup(request huma.Context) {
	noteLongLived(request.Context())
	ctx, cancel := h.whileAllowed(request.Context())
	defer cancel()
	response := &backupResponse{w: responseWriter(request)}
	if h.open.Err() != nil {
		problemOf(delayqueue.ErrClosed).write(response.w)
		return
	}
	if request.Method() == http.MethodHead {
		response.start()
		return
	}
	err := h.options.Backup(ctx, response)
	if err == nil {
		return
	}
	if !response.started {
		problemOf(cmp.Or(revocation(ctx), err)).write(response.w)
		return
	}
	if logger := h.options.Queue.Logger; logger != nil {
		logger.Warn("a backup was cut short", "err", err)
	}
	// The status has been sent. Only a broken transfer tells the client that its file is not whole.
	panic(http.ErrAbortHandler)
}

// backupResponse sets its headers at the first write, so that an earlier failure can still be a problem.
type backupResponse struct {
	w       http.ResponseWriter
	started bool
}

func (r *backupResponse) start() {
	r.started = true
	r.w.Header().Set("Content-Type", backupType)
	r.w.Header().Set("Content-Disposition", `attachment; filename="delayq.backup"`)
}

// Write gives the client sendTimeout for each piece, however long the whole file takes.
func (r *backupResponse) Write(data []byte) (written int, err error) {
	if !r.started {
		r.start()
	}
	for piece := range slices.Chunk(data, sendPieceBytes) {
		_ = http.NewResponseController(r.w).SetWriteDeadline(time.Now().Add(sendTimeout)) // not every writer has one
		n, err := r.w.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
