package main

import (
	"fmt"
	"sync"
)

type status string

const (
	unpaid status = "unpaid"
	paid   status = "paid"
	closed status = "closed"
)

// table stands in for the service's database. Each method is one statement.
type table struct {
	mu     sync.Mutex
	orders map[string]status
}

func newTable() *table { return &table{orders: make(map[string]status)} }

// insert is INSERT INTO orders (id, status) VALUES (?, 'unpaid').
func (t *table) insert(id string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, exists := t.orders[id]; exists {
		return fmt.Errorf("order %s exists", id)
	}
	t.orders[id] = unpaid
	return nil
}

// settle is UPDATE orders SET status = ? WHERE id = ? AND status = 'unpaid'. It
// reports whether it changed a row.
func (t *table) settle(id string, to status) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.orders[id] != unpaid {
		return false
	}
	t.orders[id] = to
	return true
}

// status is SELECT status FROM orders WHERE id = ?. It is empty if there is no row.
func (t *table) status(id string) status {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.orders[id]
}
