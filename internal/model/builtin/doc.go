// Package builtin holds what Tenure knows about particular kinds and tools that no schema says.
//
// It touches nothing: no server, file or clock.
package builtin
