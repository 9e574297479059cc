// Package health says whether a live object is healthy, and why not.
//
// It may list the pods of a workload, and writes nothing.
package health
