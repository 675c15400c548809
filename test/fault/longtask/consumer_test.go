//go:build unix

package longtask_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/cluster"
)

const (
	consumerRole = "consumer"
	queueName    = "long"
	lastStep     = 100
	lease        = 3 * time.Second
)

// consumerConfig is what a test tells a consumer's process.
type consumerConfig struct {
	// Name is also the result that its handler gives.
	Name, URL string
	// PauseAfter is the step after whose checkpoint the handler waits for an order, if any.
	PauseAfter int
}

func TestMain(m *testing.M) {
	if cluster.Role() != consumerRole {
		m.Run()
	} else if err := consume(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// consume is a consumer process's part. It runs tasks until SIGTERM.
func consume() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	config, orders, err := cluster.Join[consumerConfig]()
	if err != nil {
		return err
	}
	store, err := openStore(ctx, config.URL)
	if err != nil {
		return err
	}
	defer store.Close()
	q, err := delayqueue.New(store, queueName, delayqueue.Options{Logger: slog.New(slog.NewTextHandler(os.Stderr, nil))})
	if err != nil {
		return err
	}
	defer q.Close()
	return q.Consume(ctx, steps{config, orders}, delayqueue.ConsumeOptions{Lease: lease})
}

func openStore(ctx context.Context, url string) (backend.Store, error) {
	if strings.HasPrefix(url, "redis:") {
		return redis.Open(ctx, url)
	}
	return etcd.Open(ctx, url)
}

// steps is a handler that stores a checkpoint after each step, and prints what it does. It behaves
// as badly as it can once it has lost its task: it ignores its context, and still reports success.
type steps struct {
	consumerConfig
	orders <-chan string
}

func (s steps) Handle(ctx context.Context, task *delayqueue.Task) error {
	ctx = context.WithoutCancel(ctx)
	fmt.Printf("attempt %d begins with checkpoint %q\n", task.Attempt, task.Checkpoint)
	done, _ := strconv.Atoi(string(task.Checkpoint)) // zero if there is none
	for step := done + 1; step <= lastStep; step++ {
		err := delayqueue.Checkpoint(ctx, []byte(strconv.Itoa(step)))
		if errors.Is(err, delayqueue.ErrStale) {
			fmt.Printf("step %d is refused as stale\n", step)
			break
		}
		if err != nil {
			fmt.Printf("step %d fails: %v\n", step, err)
			return err
		}
		fmt.Printf("step %d is stored\n", step)
		if step == s.PauseAfter {
			<-s.orders
		}
	}
	err := delayqueue.SetResult(ctx, []byte(s.Name))
	fmt.Printf("the handler returns %v\n", err)
	return err
}
