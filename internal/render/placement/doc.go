// Package placement renders objects, copies and overrides for the namespaces of one cluster. Placements, Bundles and
// TenantPlacements use it.
//
// It touches no server or file.
package placement
