package main

import (
	"strings"
	"testing"
)

const transcript = `shop: placed order-1
audit: started
audit: order-1 was enqueued
audit: stopped
shop: placed order-2
shop: placed order-3
audit: started
audit: order-2 was enqueued
audit: order-3 was enqueued
audit: stopped
`

func TestTheAuditCatchesUp(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	if out.String() != transcript {
		t.Errorf("output:\n%s\nwant:\n%s", &out, transcript)
	}
}
