package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

func TestANewsletterDelaysNoOtherTenant(t *testing.T) {
	onFakeTime(t, &provider{takes: time.Second}, func(t *testing.T, m *mailer, p *provider) {
		check(t, m.sendNewsletter(t.Context(), "big", "Sale", readers(500)))
		pass(2500 * time.Millisecond)
		check(t, m.sendNewsletter(t.Context(), "small", "News", readers(2)))
		pass(time.Second / tenantRate)
		if got := p.subjects("small"); len(got) != 2 {
			t.Errorf("the small tenant has started %q, want both of its mails", got)
		}
	})
}

func TestATenantKeepsToItsRate(t *testing.T) {
	onFakeTime(t, &provider{}, func(t *testing.T, m *mailer, p *provider) {
		check(t, m.sendNewsletter(t.Context(), "big", "Sale", readers(500)))
		pass(10 * time.Second)
		// A group may be a tenth of a second and one task ahead of its rate.
		const least, most = 9.5 * tenantRate, 10.1*tenantRate + 1
		if got := len(p.subjects("big")); got < least || got > most {
			t.Errorf("%d mails in 10 s, want %v to %v", got, least, most)
		}
	})
}

func TestATenantsLimitHoldsAcrossReplicas(t *testing.T) {
	onFakeTime(t, &provider{takes: time.Hour / 4}, func(t *testing.T, m *mailer, p *provider) {
		startReplica(t, m)
		check(t, m.sendNewsletter(t.Context(), "big", "Sale", readers(100)))
		pass(time.Minute)
		if got := len(p.subjects("big")); got != tenantConcurrency {
			t.Errorf("%d mails are being sent, want %d", got, tenantConcurrency)
		}
	})
}

func TestAPasswordResetTakesItsTenantsNextTurn(t *testing.T) {
	onFakeTime(t, &provider{takes: time.Second}, func(t *testing.T, m *mailer, p *provider) {
		check(t, m.sendNewsletter(t.Context(), "big", "Sale", readers(500)))
		pass(2500 * time.Millisecond)
		before := len(p.subjects("big"))
		check(t, m.sendPasswordReset(t.Context(), "big", "ann"))
		pass(time.Second)
		// Mails that start at one instant may reach the provider in any order.
		if next := p.subjects("big")[before:]; !slices.Contains(next, "Reset your password") {
			t.Errorf("the next mails were %q, want the reset among them", next)
		}
	})
}

func TestAnOrdersEventsWaitForOneThatFailed(t *testing.T) {
	onFakeTime(t, &provider{failOnce: "Order 1 paid"}, func(t *testing.T, m *mailer, p *provider) {
		for _, event := range []string{"paid", "packed", "shipped"} {
			check(t, m.sendOrderEvent(t.Context(), "shop", "ann", "1", event))
		}
		pass(time.Millisecond)
		check(t, m.sendOrderEvent(t.Context(), "shop", "ben", "2", "paid"))
		pass(time.Minute)
		want := []string{"Order 1 paid", "Order 2 paid", "Order 1 paid", "Order 1 packed", "Order 1 shipped"}
		if got := p.subjects("shop"); !slices.Equal(got, want) {
			t.Errorf("attempts: %q, want %q", got, want)
		}
	})
}

// provider stands in for the mail provider, and records each attempt as it starts.
type provider struct {
	takes time.Duration

	mu sync.Mutex
	// failOnce is the subject of a mail that is refused the first time.
	failOnce string
	attempts []mail
}

func (p *provider) deliver(ctx context.Context, m mail) error {
	if err := p.accept(m); err != nil {
		return err
	}
	select {
	case <-time.After(p.takes):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *provider) accept(m mail) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.attempts = append(p.attempts, m)
	if m.Subject == p.failOnce {
		p.failOnce = ""
		return errors.New("try again later")
	}
	return nil
}

func (p *provider) subjects(tenant string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var subjects []string
	for _, m := range p.attempts {
		if m.Tenant == tenant {
			subjects = append(subjects, m.Subject)
		}
	}
	return subjects
}

// onFakeTime runs a test against a mailer that has one replica running.
func onFakeTime(t *testing.T, p *provider, test func(*testing.T, *mailer, *provider)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		defer store.Close()
		q, err := delayqueue.New(store, "mail", delayqueue.Options{})
		check(t, err)
		defer q.Close()

		m := &mailer{queue: q, deliver: p.deliver}
		startReplica(t, m)
		test(t, m, p)
	})
}

// startReplica starts a consumer that takes a share of the mails.
func startReplica(t *testing.T, m *mailer) {
	t.Helper()
	check(t, m.setRules(t.Context()))
	go func() {
		if err := m.consume(t.Context(), delayqueue.ConsumeOptions{Spread: true}); err != nil {
			t.Error(err)
		}
	}()
	synctest.Wait()
}

// pass moves the fake clock, and lets the consumers do all that is due.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func readers(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("reader%d", i)
	}
	return names
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
