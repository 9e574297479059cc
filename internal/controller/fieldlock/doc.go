// Package fieldlock plans FieldLocks.
//
// It sends no request.
package fieldlock
