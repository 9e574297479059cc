// Package lock renders the admission policies of a FieldLock.
//
// It touches no server or file.
package lock
