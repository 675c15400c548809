package delayqueue_test

import (
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

func worldAt(t *testing.T, url string, options ...etcd.Option) *world {
	t.Helper()
	store, err := etcd.Open(t.Context(), url, options...)
	if err != nil {
		t.Fatal(err)
	}
	return newWorld(t, store, realPatience)
}

func TestConsumerOutlastsItsLoginToken(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{TokenTTL: time.Second})
	server.RequireLogin("me", "secret", delayqueue.DefaultPrefix+"/")
	consumer := worldAt(t, server.URL(), etcd.WithLogin("me", "secret"))
	consumer.consume(delayqueue.ConsumeOptions{}, succeed)
	w := worldAt(t, server.URL(), etcd.WithLogin("me", "secret"))

	time.Sleep(3 * time.Second) // etcd drops old tokens once a second
	w.awaitOne(w.enqueue(delayqueue.Request{ID: "after idling"}), delayqueue.EventDone)
	server.Restart()
	w.awaitOne(w.enqueue(delayqueue.Request{ID: "after a restart"}), delayqueue.EventDone)
}

func TestConsumerStopsWhileItsConnectionStalls(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	w, proxy := worldAt(t, server.URL()), newProxy(t, server.URL())
	handler, deliveries := manual()
	consumer := worldAt(t, proxy.url).consume(delayqueue.ConsumeOptions{Lease: shortLease}, handler)
	w.enqueue(delayqueue.Request{ID: "held"})
	held := receive(w, deliveries)

	resume := proxy.stall()
	defer resume()
	// The successor gets the task only once the lease has ended.
	takeOver, taken := manual()
	successor := w.consume(delayqueue.ConsumeOptions{}, takeOver)
	again := receive(w, taken)
	if held.ctx.Err() == nil {
		t.Error("the stalled consumer's handler has outlived its lease")
	}
	consumer.await(delayqueue.StatusDisconnected)
	again.result <- nil
	successor.stop()

	w.enqueue(delayqueue.Request{ID: "later"})
	resume()
	later := receive(w, deliveries)
	equal(w, "the next task", later.ID, "later")
	later.result <- nil
}

// backUp copies a server's data, and returns a function that puts it back.
func (w *world) backUp(server *etcdtest.Server) (restore func()) {
	backup := w.TempDir()
	server.Stop()
	w.check(os.CopyFS(backup, os.DirFS(server.Dir())))
	server.Restart()
	return func() {
		server.Stop()
		w.check(os.RemoveAll(server.Dir()))
		w.check(os.CopyFS(server.Dir(), os.DirFS(backup)))
		server.Restart()
	}
}

func TestAProducersLoginSurvivesARestore(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	server.RequireLogin("me", "secret", delayqueue.DefaultPrefix+"/")
	w := worldAt(t, server.URL(), etcd.WithLogin("me", "secret"))
	restore := w.backUp(server)
	for range 100 {
		w.enqueue(delayqueue.Request{Delay: time.Hour})
	}
	producer := worldAt(t, server.URL(), etcd.WithLogin("me", "secret")) // its token is from far along the log
	producer.enqueue(delayqueue.Request{Delay: time.Hour})
	restore()
	producer.enqueue(delayqueue.Request{Delay: time.Hour})
	// Its token may be ahead of the restored log too, and the last check of the keys does not retry.
	w.enqueue(delayqueue.Request{Delay: time.Hour})
}

func TestConsumerFollowsAPlainRestore(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	w := worldAt(t, server.URL())
	w.consume(delayqueue.ConsumeOptions{Lease: shortLease}, succeed)
	restore := w.backUp(server)
	for range 30 {
		w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone)
	}
	lost := w.revision()

	restore()
	w.awaitOne(w.enqueue(delayqueue.Request{}), delayqueue.EventDone)

	var err error
	for _, err = range w.q.Watch(w.ctx, delayqueue.WatchOptions{From: lost}) {
		break
	}
	w.wantError(err, delayqueue.ErrAhead)
}

// proxy forwards connections to an etcd, and can hold their bytes back.
type proxy struct {
	url     string
	flowing sync.RWMutex // locked during a stall
}

func newProxy(t *testing.T, url string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{url: "etcd://" + listener.Addr().String()}
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			server, err := net.Dial("tcp", strings.TrimPrefix(url, "etcd://"))
			if err != nil {
				t.Error(err, client.Close())
				return
			}
			running.Go(func() { p.forward(client, server) })
			running.Go(func() { p.forward(server, client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return p
}

func (p *proxy) stall() (resume func()) {
	p.flowing.Lock()
	return sync.OnceFunc(p.flowing.Unlock)
}

func (p *proxy) forward(from io.Reader, to io.WriteCloser) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		p.flowing.RLock()
		_, writeErr := to.Write(buffer[:n])
		p.flowing.RUnlock()
		if readErr != nil || writeErr != nil {
			return
		}
	}
}
