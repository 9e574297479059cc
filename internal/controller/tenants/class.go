package tenants

import (
	"context"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/stored"
	tenancy "github.com/tenure/tenure/internal/render/tenant"
)

// Resolve returns a Tenant with what its class gives, and that class. If the class is missing or unreadable,
// it has what was last in effect, and the class is nil.
func Resolve(ctx context.Context, reader ctrlclient.Reader, tenant *v1alpha1.Tenant) (*v1alpha1.Tenant, *v1alpha1.TenantClass, error) {
	if tenant.Spec.ClassName == "" {
		return tenant, nil, nil
	}
	class := &v1alpha1.TenantClass{}
	err := reader.Get(ctx, ctrlclient.ObjectKey{Name: tenant.Spec.ClassName}, class, ctrlclient.UnsafeDisableDeepCopy)
	if err != nil || stored.Fault(class) != nil {
		return tenancy.WithClass(tenant, tenant.Status.Effective), nil, ctrlclient.IgnoreNotFound(err)
	}
	return tenancy.WithClass(tenant, &class.Spec), class, nil
}
