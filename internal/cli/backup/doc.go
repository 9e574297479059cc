// Package backup takes and restores snapshots of virtual clusters, through a port-forward to their etcd.
//
// It needs rights in the control plane's namespace, which only the hub's admins have.
package backup
