// Package engine makes one cluster hold what its owners want. It takes Assignments and sends Reports.
//
// Invariants:
//   - Every write is conditional on the state that it was decided on.
//   - A protected object is written only once its guard is proven to be in force.
//   - An object is removed only after a complete render and on a current list, and never while a
//     fault might stand for it.
//   - Nothing that leaves it holds a Secret's values.
//
// It wires the packages below it together, and sends no request itself. It knows no kind of owner.
package engine
