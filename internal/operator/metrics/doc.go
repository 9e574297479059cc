// Package metrics holds the controller's Prometheus metrics. No label takes a name that users choose.
//
// It touches only the process's registry.
package metrics
