// Package tenantplacement plans TenantPlacements, whose objects are written with a tenant's own rights.
//
// It may read namespaces, and sources as the tenant's account. It writes only through the hub's engine.
package tenantplacement
