package redis

import (
	"crypto/tls"
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend/internal/storeurl"
)

// target is what a URL says.
type target struct {
	settings
	client goredis.UniversalOptions
}

// parseURL quotes nothing in its errors, as any part may be a password.
func parseURL(raw string) (*target, error) {
	if strings.Contains(raw[:strings.LastIndex(raw, "@")+1], "?") { // a password's tail would be taken for the host
		return nil, badURL(errors.New("in a password, write @ as %40 and ? as %3F"))
	}
	u, err := storeurl.Parse(raw, "redis", "6379")
	if err != nil {
		return nil, badURL(err)
	}
	t := &target{settings: settings{namespace: defaultNamespace, user: u.User, password: u.Password}}
	if t.client.Addrs = u.Addresses; u.Secure {
		t.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	path, query, _ := strings.Cut(u.Rest, "?")
	if path = strings.TrimPrefix(path, "/"); path != "" {
		if t.client.DB, err = strconv.Atoi(path); err != nil || t.client.DB < 0 {
			return nil, badURL(errors.New("its path must be the number of a database"))
		}
	}
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return nil, badURL(errors.New("in its query, write % as %25 and ; as %3B"))
	}
	for name, values := range parameters {
		if err := t.set(name, values[len(values)-1]); err != nil {
			return nil, badURL(err)
		}
	}
	return t, nil
}

func (t *target) set(name, value string) (err error) {
	switch name {
	case "master":
		if t.client.MasterName = value; value == "" {
			return errors.New("master needs the name that the Sentinels have for the primary")
		}
	case "sentinel_user":
		t.client.SentinelUsername = value
	case "sentinel_password":
		t.client.SentinelPassword = value
	case "namespace":
		t.namespace = value
	case "history":
		if t.historyAge, err = time.ParseDuration(value); err != nil {
			return errors.New("history must be a duration such as 72h")
		}
	case "history_size":
		size, err := humanize.ParseBytes(value)
		if t.historyBytes = int64(min(size, math.MaxInt64)); err != nil {
			return errors.New("history_size must be a size such as 1GiB")
		}
	case "persistence":
		if t.withoutPersistence = value == "optional"; !t.withoutPersistence && value != "required" {
			return errors.New("persistence must be required or optional")
		}
	default:
		return errors.New("its query takes only master, sentinel_user, sentinel_password, namespace, history, history_size and persistence")
	}
	return nil
}

func badURL(reason error) error {
	return invalid("bad Redis URL: %v; the form is redis://[[USER]:PASSWORD@]HOST[:PORT][,HOST...][/DATABASE][?NAME=VALUE&...]", reason)
}
