// Package used counts the users of a Blueprint or ClusterVersion, and keeps one that is in use.
//
// It may write the finalizer and status of those two kinds.
package used
