// Package orphans finds the objects that carry a hub's marks and that none of its owners answers for,
// as after the hub was restored from a backup or a finalizer was taken off by hand.
//
// It may list anything, and release or delete what it has found when it is told to.
package orphans
