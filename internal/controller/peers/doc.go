// Package peers answers what owners need to know of each other: who replaces whom, and who copies from an object.
//
// It may read the cached owners. It sends no request.
package peers
