package etcd

import (
	"errors"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
)

func FuzzURL(f *testing.F) {
	f.Add("etcd://me:", "@a,b:1/")
	f.Add("etcds://me:%40", "/@[::1%lo]:2")
	f.Add("etcd://me:", "")
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = "hunter2"
		parsed, err := parseURL(before + secret + after)
		if err != nil {
			if !errors.Is(err, backend.ErrInvalid) || strings.Contains(err.Error(), secret) {
				t.Errorf("got %q, want invalid input that quotes nothing", err)
			}
			return
		}
		written := "etcd://"
		if parsed.secure {
			written = "etcds://"
		}
		if parsed.user != "" {
			written += url.UserPassword(parsed.user, parsed.password).String() + "@"
		}
		written += strings.Join(parsed.addresses, ",")
		if again, err := parseURL(written); err != nil || !reflect.DeepEqual(again, parsed) {
			t.Errorf("%q reads as %+v, %v; want %+v", written, again, err, parsed)
		}
	})
}
