package render

import (
	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
)

// AwayFromHome refuses a member on which the namespace that an owner has on the hub is not its tenant's.
// There, that name could be another tenant's, and so could its accounts.
func AwayFromHome(cluster model.Cluster, tenant, home string) *model.Fault {
	member := cluster.Target().Name
	if member == v1alpha1.Hub || tenant != "" && v1alpha1.TenantOf(home, cluster.Namespace(home).Labels) == tenant {
		return nil
	}
	fault := model.Faultf(v1alpha1.ReasonForbidden, "The tenant has no namespace %s on this member, so nothing is made, changed or removed there. "+
		"To create it, run: tenure namespace create %[1]s --tenant %s --cluster %s", home, tenant, member)
	fault.NameUnknown = true
	return fault
}
