// Package cache keeps the newest known state of the kinds that someone follows on one cluster.
//
// It may list and watch. It writes nothing.
package cache
