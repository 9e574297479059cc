// Package contain keeps a panic in one owner's work from ending the process.
//
// It touches nothing but the hook that hears of a panic.
package contain
