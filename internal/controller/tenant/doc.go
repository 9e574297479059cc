// Package tenant plans Tenants, and what all tenants of a cluster share.
//
// It may read the cached Tenants. It writes only through engines.
package tenant
