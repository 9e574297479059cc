// Package owner is the controller that all kinds of owner share. It turns a kind's Plan into Assignments, and Reports
// into status.
//
// It may write an owner's finalizer, status and Events. Placed objects it reaches only through engines.
package owner
