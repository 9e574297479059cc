// Package pick chooses which of the selected clusters an owner goes to. It is pure.
package pick
