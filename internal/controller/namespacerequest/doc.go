// Package namespacerequest creates namespaces on members for tenants' owners, who may have no credential for them.
//
// It acts as the owner, so the member's own rules for tenants decide. It may write nothing else but the requests.
package namespacerequest
