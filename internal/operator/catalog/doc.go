// Package catalog describes Tenure's kinds from their CRDs, so that commands keep no list of their own.
//
// It reads only the embedded CRDs.
package catalog
