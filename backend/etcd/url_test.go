package etcd

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
)

func TestParseURL(t *testing.T) {
	for url, want := range map[string]target{
		"etcd://db":                  {addresses: []string{"db:2379"}},
		"ETCDS://db.example:1/":      {addresses: []string{"db.example:1"}, secure: true},
		"etcd://a,127.0.0.1:7,[::1]": {addresses: []string{"a:2379", "127.0.0.1:7", "[::1]:2379"}},
		"etcd://[::1]:7":             {addresses: []string{"[::1]:7"}},
		"etcd://m%65:p%25+w@a,b":     {addresses: []string{"a:2379", "b:2379"}, user: "me", password: "p%+w"},
		"etcd://me:p@:/,?#w@a":       {addresses: []string{"a:2379"}, user: "me", password: "p@:/,?#w"},
	} {
		if got, err := parseURL(url); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("parseURL(%q) = %+v, %v; want %+v", url, got, err, want)
		}
	}
}

func TestBadURLIsInvalidAndHidesThePassword(t *testing.T) {
	for _, url := range []string{
		"", "db:2379", "etcd://", "etcd://a,", "etcd://:7", "etcd://a:", "etcd://a:0", "etcd://a:65536",
		"etcd://::1", "etcd://[::1", "etcd://a b", "etcd://a\x1b", "etcd://a/path", "etcd://a,etcd://b",
		"me:secret@a", "http://me:secret@a", "me:secret://a", "etcd:/me:secret@a", "etcd://me:secret",
		"etcd://me:secret@", "etcd://me:secret%zz@a", "etcd://:secret@a", "etcd://secret@a",
		"etcd://me:secret@a:port", "etcd://a?password=secret", "etcd://a@me:secret",
	} {
		_, err := parseURL(url)
		if !errors.Is(err, backend.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("parseURL(%q) gave %v; want ErrInvalid without the password", url, err)
		}
	}
}
