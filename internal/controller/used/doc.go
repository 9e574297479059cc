// Package used counts the users of a TenantClass or ClusterVersion, and keeps one that is in use.
//
// It may write the finalizer and status of those two kinds, and a Blueprint's finalizer.
package used
