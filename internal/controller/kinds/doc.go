// Package kinds lists the kinds of owner.
//
// It touches nothing itself.
package kinds
