package redis

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
)

func TestURLSaysEverySetting(t *testing.T) {
	got, err := parseURL("REDIS://me:p%40ss@a,[::1]:7/3?master=m&sentinel_user=u&sentinel_password=s%26&namespace=n&history=2h&history_size=2MiB&persistence=optional")
	want := &target{
		settings{user: "me", password: "p@ss", namespace: "n", historyAge: 2 * time.Hour, historyBytes: 2 << 20, withoutPersistence: true},
		goredis.UniversalOptions{Addrs: []string{"a:6379", "[::1]:7"}, DB: 3, MasterName: "m", SentinelUsername: "u", SentinelPassword: "s&"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

var badURLs = []string{
	"", "etcd://a", "redis://", "redis://:secret", "redis://:secret%@a", "redis://a/secret", "redis://a/-1", "redis://a#secret",
	"redis://a?secret=1", "redis://a?history=secret", "redis://a?history=1s", "redis://a?history_size=secret", "redis://a?history_size=5",
	"redis://a?persistence=secret", "redis://a?namespace={secret}", "redis://a?namespace=", "redis://a?sentinel_password=secret%",
}

func TestBadURLIsInvalidAndQuotesNothing(t *testing.T) {
	for _, url := range badURLs {
		got, err := parseURL(url)
		if err == nil {
			err = got.apply(nil)
		}
		if !errors.Is(err, backend.ErrInvalid) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", url, err)
		}
	}
}

func FuzzURL(f *testing.F) {
	for _, url := range append(badURLs, "rediss://u:p@a,b/1?master=m") {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		if got, err := parseURL(url); err != nil && !errors.Is(err, backend.ErrInvalid) || err == nil && len(got.client.Addrs) == 0 {
			t.Errorf("%q gave %+v, %v", url, got, err)
		}
	})
}

func TestVersionsAreJudged(t *testing.T) {
	for text, supported := range map[string]bool{
		"redis_version:6.2.14\r\n": false, "redis_version:7.0.0\r\n": true, "redis_version:10.1.0\r\n": true,
		"redis_version:7.2.4\r\nvalkey_version:8.1.0\r\n": true,
	} {
		if health := (examination{info: parseInfo(text)}).health(settings{}); (health.Unsupported == nil) != supported {
			t.Errorf("%q gave %+v", text, health)
		}
	}
}

func TestVersionsThatLoadAsTheDefaultUserAreKnown(t *testing.T) {
	for text, want := range map[string]bool{
		"redis_version:7.0.15": true, "redis_version:8.4.0": true, "redis_version:8.6.0": false, "redis_version:8.10.2": false,
		"valkey_version:7.2.10": true, "valkey_version:8.0.10": true, "valkey_version:8.0.11": false,
		"valkey_version:8.1.9": true, "valkey_version:8.1.10": false, "valkey_version:9.0.5": true, "valkey_version:9.0.6": false,
		"valkey_version:9.1.0": true, "valkey_version:9.1.2": false, "valkey_version:9.2.0": false,
	} {
		if got := parseInfo(text).loadsAsDefaultUser(); got != want {
			t.Errorf("%q gave %v", text, got)
		}
	}
}
