package wire_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/delayq/delayq/delayqueue/internal/wire"
)

func FuzzSplittingAgreesWithDecoding(f *testing.F) {
	for _, seed := range []string{
		`[]`, ` [ 1 , "a,]\"\\" , [[],{}] , null ] `, `{}`, `{ "a" : {"b":[1,"}"]} , "\u0061:" : "\\", "" : 1, "a":2 }`,
		`"[1]"`, `{"a`, `{a:1}`, `["\`, `["\ud800\ud83d\ude00\u12`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		elements, members := []json.RawMessage{}, map[string]json.RawMessage{}
		for element := range wire.Elements(text) {
			elements = append(elements, element)
		}
		for name, value := range wire.Members(text) {
			members[string(name)] = value
		}
		_ = wire.CheckSurrogates(text)
		if count := wire.Count(text); !json.Valid(text) || !utf8.Valid(text) {
			return // only a panic is wrong
		} else if count < len(elements)+len(members) {
			t.Errorf("counted only %d values", count)
		}
		var array []json.RawMessage
		if json.Unmarshal(text, &array) == nil && array != nil && !reflect.DeepEqual(elements, array) {
			t.Errorf("the elements are %q, want %q", elements, array)
		}
		var object map[string]json.RawMessage
		if json.Unmarshal(text, &object) == nil && object != nil && !reflect.DeepEqual(members, object) {
			t.Errorf("the members are %q, want %q", members, object)
		}
	})
}
