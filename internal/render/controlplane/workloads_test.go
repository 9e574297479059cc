package controlplane

import (
	"testing"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestWorkloadsNeedANamespaceThatIsStillTheirs(t *testing.T) {
	blue, red := map[string]string{v1alpha1.TenantLabel: "blue"}, map[string]string{v1alpha1.TenantLabel: "red"}
	for name, c := range map[string]struct {
		home, there map[string]string
		isAllowed   bool
	}{
		"the same tenant":         {blue, blue, true},
		"another tenant":          {blue, red, false},
		"it has left the tenant":  {blue, nil, false},
		"no tenant, and agreed":   {nil, map[string]string{welcomeLabel: "home"}, true},
		"no tenant, and no label": {nil, nil, false},
	} {
		labels := map[string]map[string]string{"home": c.home, "there": c.there}
		if fault := CheckTenant("home", "there", func(name string) map[string]string { return labels[name] }); (fault == nil) != c.isAllowed {
			t.Errorf("%s: %v", name, fault)
		}
	}
}
