// Package sim has only tests. They run the fault workload on the memory backend
// under fake time, with faults chosen by seed, and check each history.
//
//	go test ./test/fault/sim -seeds 3000
//	go test ./test/fault/sim -run Promises -seed 1234 -count 100
//	go test ./test/fault/sim -run Quotas -multiple 20 -quota-seeds 5
//
// A seed fixes the workload and the faults but not the order in which goroutines
// run, so a failure may take several runs to come back.
package sim
