// Package cel builds the text of CEL expressions from typed pieces.
//
// Code comes only from constants, which the compiler checks: no other package can turn a string into one. So whatever a
// user has written can enter an expression only as a quoted Text.
//
// It touches nothing: no server, file or clock.
package cel
