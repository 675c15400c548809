package connect

import (
	"context"
	"os"
	"strings"

	"github.com/redis/go-redis/v9/logging"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/redis"
)

// openRedis takes TLS settings from DELAYQ_REDIS_ variables, and redis-cli's password
// unless the URL has one.
func openRedis(ctx context.Context, url string) (backend.Store, error) {
	logging.Disable()
	config, err := tlsFromVariables("DELAYQ_REDIS_")
	if err != nil {
		return nil, err
	}
	options := []redis.Option{redis.WithTLS(config)}
	if _, rest, _ := strings.Cut(url, "://"); !strings.Contains(rest[:strings.LastIndex(rest, "@")+1], ":") {
		options = append(options, redis.WithLogin("", os.Getenv("REDISCLI_AUTH")))
	}
	store, err := redis.Open(ctx, url, options...)
	if err != nil {
		return nil, err
	}
	return store, nil
}
