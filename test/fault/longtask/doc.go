// Package longtask kills and freezes real consumers at chosen steps of one long task, and checks
// what becomes of its checkpoints and its result. It has only tests.
package longtask
