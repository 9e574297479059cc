// Package tenant renders a Tenant's namespaces, access and baseline, and what all tenants of a cluster share.
//
// It touches no server or file.
package tenant
