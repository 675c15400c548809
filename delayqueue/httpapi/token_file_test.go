package httpapi_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

func TestSettingsOfATokenLine(t *testing.T) {
	for line, want := range map[string]httpapi.Token{
		fullToken + " name=billing queues=orders,mail-* can=enqueue,read": {
			Secret: fullToken, Name: "billing", Queues: []string{"orders", "mail-*"}, Rights: []httpapi.Right{httpapi.RightEnqueue, httpapi.RightRead},
		},
		fullToken + "\tCAN=Work  Queues=Mail": {Secret: fullToken, Queues: []string{"Mail"}, Rights: []httpapi.Right{httpapi.RightWork}},
		fullToken + " read-only queues=*":     {Secret: fullToken, Queues: []string{"*"}, ReadOnly: true},
		fullToken + "== full name=ops":        {Secret: fullToken + "==", Name: "ops"},
	} {
		if got := mustReadTokens(t, line)[0]; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %#v", line, got)
		}
	}
}

func TestABadTokenLineIsRefusedAndNotQuoted(t *testing.T) {
	const word = "private-0123456789"
	for line, want := range map[string]string{
		"private name=a":                  "a token is 16",
		word + " can=" + word:             "a right is unknown",
		word + " can=":                    "a right is unknown",
		word + " can=read,":               "a right is unknown",
		word + " can=read, work":          "word 3: write a token, and then",
		word + " " + word + "=a":          "word 2: write a token, and then",
		word + " " + word:                 "word 2: write a token, and then",
		word + " queues=":                 "write each queue",
		word + " queues=*-" + word:        "write each queue",
		word + " queues=a**":              "write each queue",
		word + " queues=a queues=b":       "word 3: the line already gives the token's queues",
		word + " read-only can=admin":     "word 3: the line already gives the token's rights",
		word + " name=":                   "word 2: a name is",
		word + " name=" + word + "/":      "a name is",
		word + " name=" + word:            "the name is also a token",
		word + " name=" + fullToken:       "the name is also a token",
		"queues=" + word:                  "the token is missing",
		"name=" + word + " queues=orders": "the token is missing",
	} {
		_, err := httpapi.ReadTokens(strings.NewReader("# first\n" + fullToken + "\n" + line))
		if !errors.Is(err, delayqueue.ErrInvalid) || !strings.Contains(err.Error(), "line 3: "+want) ||
			strings.Contains(err.Error(), "private") || strings.Contains(err.Error(), fullToken) {
			t.Errorf("%q: got %v, want %q and no word of the line", line, err, want)
		}
	}
}
