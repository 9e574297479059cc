// Package search finds a hub's marks in every kind of a cluster, for leaving, uninstalling and orphans.
//
// It may list anything, and release or delete what is proven to carry those marks, on condition that it has not
// changed.
package search
