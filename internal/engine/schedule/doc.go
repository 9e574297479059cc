// Package schedule says which object of which owner is looked at when, and reports how far each owner is.
//
// It may read the caches and the clock, and run renderers. It sends no request, so none is ever sent under its lock.
package schedule
