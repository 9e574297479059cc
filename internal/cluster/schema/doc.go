// Package schema finds a kind and its shape, by a cluster's discovery and OpenAPI v3.
//
// It may read those and CRDs. It writes nothing.
package schema
