// Package install puts on the hub what Tenure needs before it can reconcile.
//
// It may write Tenure's CRDs, its namespace and its hash key.
package install
