// Package shape describes a kind as a cluster serves it: which fields it has, and which of its
// lists and maps the server merges rather than replaces.
//
// It touches nothing: no server, file or clock.
package shape
