package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

// readOnlyKey is in the context of a request that [Guard] has accepted with a read-only token.
type readOnlyKey struct{}

type access struct {
	ReadOnly bool `json:"read_only" doc:"The token allows only GET and HEAD"`
}

func (h *Handler) addAccessRoute() {
	op := huma.Operation{Method: http.MethodGet, Path: "/v1/access", OperationID: "getAccess", Summary: "Say what the caller's token allows"}
	huma.Register(h.api, op, func(ctx context.Context, _ *struct{}) (*reply[access], error) {
		return replyWith(access{ReadOnly: ctx.Value(readOnlyKey{}) != nil}, nil)
	})
}
