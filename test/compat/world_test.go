package compat_test

import (
	"archive/zip"
	"context"
	"encoding/json"
	"os"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/server"
)

const repository = "../.."

// forever outlasts this test, so that nothing in a checked-in store expires.
const forever = 50 * 365 * 24 * time.Hour

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func openQueue(t *testing.T, store backend.Store, options delayqueue.Options) *delayqueue.Queue {
	return openNamed(t, store, "orders", options)
}

func openNamed(t *testing.T, store backend.Store, name string, options delayqueue.Options) *delayqueue.Queue {
	q, err := delayqueue.New(store, name, options)
	check(t, err)
	t.Cleanup(func() { check(t, q.Close()) })
	return q
}

// opener returns a new connection to a server at each call.
type opener func() backend.Store

// startEtcd runs the embedded server on a data folder.
func startEtcd(t *testing.T, dir string) opener {
	server, err := embedded.Start(t.Context(), embedded.Options{Dir: dir, History: forever})
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	return func() backend.Store {
		store, err := etcd.Open(t.Context(), server.URL())
		check(t, err)
		t.Cleanup(func() { check(t, store.Close()) })
		return store
	}
}

func unzip(t *testing.T, path string) (dir string) {
	archive, err := zip.OpenReader(path)
	check(t, err)
	defer archive.Close()
	dir = t.TempDir()
	check(t, os.CopyFS(dir, archive))
	return dir
}

func startRedis(t *testing.T) (*goredis.Client, opener) {
	s := server.DurableRedis(t)
	client := goredis.NewClient(&goredis.Options{Addr: s.Addr, Password: s.Password})
	t.Cleanup(func() { check(t, client.Close()) })
	return client, func() backend.Store {
		store, err := redis.Open(t.Context(), s.URL(), redis.WithHistory(forever, 0))
		check(t, err)
		t.Cleanup(func() { check(t, store.Close()) })
		return store
	}
}

// dump holds what Redis' DUMP gives for each key.
type dump map[string][]byte

func restore(t *testing.T, client *goredis.Client, path string) {
	var keys dump
	check(t, json.Unmarshal(read(t, path), &keys))
	for key, value := range keys {
		check(t, client.Restore(t.Context(), key, 0, string(value)).Err())
	}
}
