// Package bundles plans Bundles.
//
// It may read their content, from the hub or a registry.
package bundles
