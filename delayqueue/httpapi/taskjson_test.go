package httpapi_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/taskjson"
)

// The router and taskjson.Decode check the same struct tags, each with its own code.
func TestDecodeAcceptsTheSameTasksAsTheAPI(t *testing.T) {
	onFakeTime(t, func(c client) {
		names := []string{
			"kind", "payload", "payload_base64", "headers", "group", "priority", "max_attempts", "MAX_ATTEMPTS",
			"timeout", "delay", "due", "not_after", "if_exists", "max_delay", "tasks",
		}
		values := []string{
			`null`, `true`, `0`, `-1`, `1`, `1.0`, `""`, `"1h"`, `"replace"`, `"YQ=="`, `"YQ"`, `"YQ==\n"`, `"\ud800"`,
			`"2030-01-01T00:00:00Z"`, `[1]`, `{}`, `{"a":"b"}`, `{"a":null}`, `{"a":null,"a":"b"}`, `{"a":"\ud800"}`,
		}
		for _, name := range names {
			for _, value := range values {
				for _, form := range []string{`{%q:%s}`, `{%[1]q:%[2]s,%[1]q:null}`} {
					body, status := fmt.Sprintf(form, name, value), http.StatusCreated
					request, err := taskjson.Decode([]byte(body), time.Now())
					if taskjson.CheckSyntax([]byte(body)) != nil {
						status = http.StatusBadRequest
					} else if err != nil || request.Validate() != nil {
						status = http.StatusUnprocessableEntity
					}
					c.call(status, "POST /tasks", body)
				}
			}
		}
	})
}
