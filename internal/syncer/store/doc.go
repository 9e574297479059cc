// Package store takes, checks and restores snapshots of a virtual cluster's etcd.
//
// Data is replaced only by renaming a folder that is complete, so a crash at any point leaves the old data or the new.
package store
