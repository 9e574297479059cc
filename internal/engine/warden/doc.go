// Package warden splits each tenant's quota among its namespaces on one cluster, and looks for what breaks its rules.
//
// It may write the ResourceQuotas named tenure-share, and the annotation on a namespace that says that it has one.
package warden
