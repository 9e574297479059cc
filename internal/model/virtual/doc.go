// Package virtual names what a virtual cluster puts on the hub.
//
// Names and labels are a stored format: a claim is found again by them.
package virtual
