// Package ui serves the read-only page of tenure ui.
//
// It may listen on loopback, and read status. It writes nothing.
package ui
