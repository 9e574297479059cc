// Package variables checks a Topology's variables against its Blueprint's schema, with the code that
// an API server uses for custom resources.
//
// It touches no server or file.
package variables
