// Package expr compiles and evaluates the $[[ ]] expressions in users' manifests, within limits on cost and size.
//
// It touches no server or file.
package expr
