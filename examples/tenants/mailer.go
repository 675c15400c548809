package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/delayq/delayq/delayqueue"
)

const (
	kindMail = "mail"

	// What the mail provider allows each tenant.
	tenantConcurrency = 5
	tenantRate        = 20 // a second

	// resetPriority is above the default of 0, which the other mails have.
	resetPriority = 10
)

// mail is the payload of a task of kindMail.
type mail struct {
	Tenant  string `json:"tenant"`
	To      string `json:"to"`
	Subject string `json:"subject"`
}

// mailer sends the mail of many tenants through one queue. The queue keeps the
// limits and the order, so the handler has nothing to count or to lock.
type mailer struct {
	queue *delayqueue.Queue
	// deliver hands a mail to the provider. After a crash it may get the same mail again.
	deliver func(context.Context, mail) error
}

func tenantGroup(tenant string) string { return "tenant:" + tenant }

// orderGroup includes the tenant, because two tenants may use the same order number.
func orderGroup(tenant, order string) string { return "order:" + tenant + ":" + order }

// setRules covers every tenant and order, including those that do not exist yet.
// Every replica calls it as it starts; an identical rule writes nothing.
func (m *mailer) setRules(ctx context.Context) error {
	return errors.Join(m.limitTenants(ctx), m.keepEventsInOrder(ctx))
}

func (m *mailer) limitTenants(ctx context.Context) error {
	return m.queue.SetGroup(ctx, delayqueue.GroupRule{Pattern: "tenant:*", Concurrency: tenantConcurrency, Rate: tenantRate})
}

func (m *mailer) keepEventsInOrder(ctx context.Context) error {
	return m.queue.SetGroup(ctx, delayqueue.GroupRule{Pattern: "order:*", Ordered: true})
}

// sendNewsletter enqueues all its mails at once. However many they are, they
// wait in their tenant's group and delay no other tenant.
func (m *mailer) sendNewsletter(ctx context.Context, tenant, subject string, readers []string) error {
	requests := make([]delayqueue.Request, len(readers))
	for i, to := range readers {
		var err error
		if requests[i], err = request(tenantGroup(tenant), mail{Tenant: tenant, To: to, Subject: subject}); err != nil {
			return err
		}
	}
	var failures []error
	for _, result := range m.queue.EnqueueBatch(ctx, requests) {
		failures = append(failures, result.Err)
	}
	return errors.Join(failures...)
}

// sendPasswordReset takes the tenant's next turn, ahead of any newsletter. It
// still counts against the tenant's limits.
func (m *mailer) sendPasswordReset(ctx context.Context, tenant, to string) error {
	r, err := request(tenantGroup(tenant), mail{Tenant: tenant, To: to, Subject: "Reset your password"})
	if err != nil {
		return err
	}
	r.Priority = resetPriority
	_, err = m.queue.Enqueue(ctx, r)
	return err
}

// sendOrderEvent goes out after the order's earlier events, even if one of them
// has to be tried again. A task has one group, so these mails do not count
// against the tenant's limits.
func (m *mailer) sendOrderEvent(ctx context.Context, tenant, to, order, event string) error {
	r, err := request(orderGroup(tenant, order), mail{Tenant: tenant, To: to, Subject: "Order " + order + " " + event})
	if err != nil {
		return err
	}
	_, err = m.queue.Enqueue(ctx, r)
	return err
}

func request(group string, content mail) (delayqueue.Request, error) {
	payload, err := json.Marshal(content)
	return delayqueue.Request{Kind: kindMail, Group: group, Payload: payload}, err
}

// consume sends the mails. Every replica calls it, and the limits hold across all of them.
func (m *mailer) consume(ctx context.Context, options delayqueue.ConsumeOptions) error {
	var mux delayqueue.Mux
	mux.Register(kindMail, delayqueue.JSON(func(ctx context.Context, _ *delayqueue.Task, content mail) error {
		return m.deliver(ctx, content)
	}))
	return m.queue.Consume(ctx, &mux, options)
}
