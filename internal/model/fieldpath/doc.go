// Package fieldpath is the one syntax for naming fields: it parses, prints, reads and removes
// paths, checks them against a kind, and compiles them to CEL.
//
// It touches nothing: no server, file or clock.
package fieldpath
