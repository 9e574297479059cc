// Package compare finds the differences between a manifest and a live object, without I/O.
//
// Project works out what the object should become and where that differs. A local comparison cannot
// know what the server would default or rewrite, so it may see differences that are none, but never
// misses one. Confirm keeps those that remain after a dry run of the projected object.
//
// Arguments are never changed; results share the parts that are equal.
//
// It touches nothing: no server, file or clock.
package compare
