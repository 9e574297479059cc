package plan

import (
	"strings"
	"testing"

	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestSettingsHideOnlyContent(t *testing.T) {
	for _, test := range []struct {
		object     ctrlclient.Object
		spec, path string
		isHidden   bool
	}{
		{&v1alpha1.Placement{}, "targets: {clusters: {selector: {matchExpressions: [{values: [a]}]}}}",
			"targets.clusters.selector.matchExpressions[0].values", false},
		{&v1alpha1.Placement{}, "charts: [{name: c, values: {k: v}}]", "charts[c].values", true},
		{&v1alpha1.Bundle{}, "components: [crds]", "components", false},
		{&v1alpha1.Blueprint{}, "variables: {properties: {size: {maximum: 3}}}", "variables.properties.size.maximum", false},
		{&v1alpha1.Blueprint{}, "variables: {properties: {key: {default: v}}}", "variables.properties.key.default", true},
		{&v1alpha1.Topology{}, "variables: {key: v}", "variables", true},
	} {
		if err := yaml.UnmarshalStrict([]byte("spec: {"+test.spec+"}"), test.object); err != nil {
			t.Fatal(err)
		}
		if value, has := settingsOf(test.object)["spec."+test.path]; !has || strings.HasPrefix(value, contentPrefix) != test.isHidden {
			t.Errorf("%s gives %q", test.spec, settingsOf(test.object))
		}
	}
}
