// Package catalog describes Tenure's kinds from their CRDs, so that commands keep no list of their own.
//
// It reads the embedded CRDs, and a hub's discovery.
package catalog
