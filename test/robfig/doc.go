// Package robfig compares delayq's robfig dialect with the real library.
//
//	go test ./test/robfig -seed 7 -cases 100000
package robfig
